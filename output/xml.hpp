#pragma once

#include "model/capacity.hpp"
#include "model/usage.hpp"

namespace sliceprobe {

std::string as_xml(const Capacity& capacity, std::string_view status);
std::string as_xml(const Usage& usage);

}  // namespace sliceprobe

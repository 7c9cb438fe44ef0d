#pragma once

#include "model/capacity/capacity.hpp"
#include "model/capacity/usage.hpp"

namespace sliceprobe {

std::string as_xml(const Capacity& capacity, std::string_view status);
std::string as_xml(const Usage& usage);

}  // namespace sliceprobe

#pragma once

#include "model/capacity.hpp"
#include "model/finding.hpp"
#include "model/recording.hpp"
#include "model/usage.hpp"

namespace sliceprobe {

std::string as_json(const Capacity& capacity, std::string_view status);
std::string as_json(const Usage& usage);
std::string as_json(std::string_view slice, const Findings& findings);
std::string as_json(const Recording& recording);

}  // namespace sliceprobe

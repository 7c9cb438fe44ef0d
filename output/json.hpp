#pragma once

#include "model/capacity/capacity.hpp"
#include "model/capacity/usage.hpp"
#include "model/findings/finding.hpp"
#include "model/host/recording.hpp"

namespace sliceprobe {

std::string as_json(const Capacity& capacity, std::string_view status);
std::string as_json(const Usage& usage);
std::string as_json(std::string_view slice, const Findings& findings);
std::string as_json(const Recording& recording);

}  // namespace sliceprobe

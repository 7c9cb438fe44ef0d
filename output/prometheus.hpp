#pragma once

#include <chrono>
#include "model/capacity/capacity.hpp"
#include "model/capacity/usage.hpp"
#include "model/findings/facts.hpp"

namespace sliceprobe {

std::string as_prometheus(const Capacity& capacity, std::string_view status);
std::string as_prometheus(const Usage& usage);

std::string as_prometheus(const std::string& slice, const Findings& findings, const Facts& facts,
                          std::chrono::sys_seconds now);

}  // namespace sliceprobe

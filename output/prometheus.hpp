#pragma once

#include <chrono>
#include "model/capacity/capacity.hpp"
#include "model/capacity/usage.hpp"
#include "model/findings/finding.hpp"

namespace sliceprobe {

std::string as_prometheus(const Capacity& capacity, std::string_view status);
std::string as_prometheus(const Usage& usage);

std::string as_prometheus(const std::string& slice, const Findings& findings, std::uint64_t oom_kills,
                          std::chrono::sys_seconds now);

}  // namespace sliceprobe

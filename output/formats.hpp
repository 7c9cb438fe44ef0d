#pragma once

#include <chrono>

#include "model/capacity/capacity.hpp"
#include "model/capacity/usage.hpp"
#include "model/facts/facts.hpp"
#include "model/findings/finding.hpp"
#include "model/host/recording.hpp"

namespace sliceprobe {

std::string as_json(const Capacity& capacity, std::string_view status);
std::string as_json(const Usage& usage);
std::string as_json(std::string_view slice, const Findings& findings);
std::string as_json(const Recording& recording);

std::string as_xml(const Capacity& capacity, std::string_view status);
std::string as_xml(const Usage& usage);

std::string as_prometheus(const Capacity& capacity, std::string_view status);
std::string as_prometheus(const Usage& usage);

std::string as_prometheus(const std::string& slice, const Findings& findings, const Facts& facts,
                          std::chrono::sys_seconds now);

}  // namespace sliceprobe

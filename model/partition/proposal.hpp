#pragma once

#include "model/findings/facts.hpp"

namespace sliceprobe {

/// The texts of layouts for a host that has none, the roomiest first. Each lists the slices that the host
/// has, and gives no slice less than it holds.
std::vector<std::string> proposed_layouts(const Facts& facts);

}  // namespace sliceprobe

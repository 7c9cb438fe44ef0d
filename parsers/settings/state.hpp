#pragma once

#include "model/capacity/hold.hpp"

namespace sliceprobe {

/// The state file. One that is missing, damaged, a link or another user's counts as lost, and holds nothing.
Holds read_holds(const std::string& path);

}  // namespace sliceprobe

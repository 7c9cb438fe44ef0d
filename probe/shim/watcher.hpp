#pragma once

#include "probe/shim/call.hpp"

namespace sliceprobe {

/// Sends oned the system section, unless oned is known to have it as it is now. The agent starts this every
/// few seconds, in the background, with the runner's XML on standard input.
void watch(const ShimCall& call);

}  // namespace sliceprobe

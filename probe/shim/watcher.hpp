#pragma once

#include "probe/shim/call.hpp"

namespace sliceprobe {

/// Sends oned the system section if it has changed since the last report. The agent starts this every few
/// seconds, in the background, with the runner's XML on standard input.
void watch(const ShimCall& call);

}  // namespace sliceprobe

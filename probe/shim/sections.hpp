#pragma once

#include "model/oned/hold.hpp"
#include "probe/shim/call.hpp"

namespace sliceprobe {

// The two sections as oned gets them. Both throw where the host must be closed.

/// Also saves the host's token, and notes for the watcher what has been reported.
std::string report_system(const ShimCall& call);
std::string report_monitor(const ShimCall& call);

/// Sends oned the system section if it has changed, or if oned may lack it. The agent starts this every few
/// seconds, in the background, with the runner's XML on standard input.
void watch(const ShimCall& call);

}  // namespace sliceprobe

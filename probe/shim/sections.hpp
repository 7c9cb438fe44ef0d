#pragma once

#include "probe/shim/call.hpp"

namespace sliceprobe {

// The two sections as oned gets them. Both throw where the host must be closed.

/// Also saves the host's state, and notes for the watcher what has been reported.
std::string report_system(const ShimCall& call);
std::string report_monitor(const ShimCall& call);

/// Differs from the file `run_file("reported")` exactly when oned should get a new system section.
std::string system_digest(const ShimCall& call);

}  // namespace sliceprobe

#pragma once

#include "probe/shim/outbox.hpp"

namespace sliceprobe {

// The two sections as oned gets them. Both throw where the host must be closed.

/// Also saves the host's state, and notes for the watcher what has been reported.
std::string report_system(const ShimCall& call);
std::string report_monitor(const ShimCall& call);

/// For the watcher. Where the host must be closed, it describes the report that closes it.
ReportState system_state(const ShimCall& call);

}  // namespace sliceprobe

#pragma once

#include <string>

#include "probe/shim/call.hpp"

namespace sliceprobe {

/// What decides whether oned should get a system section now.
struct ReportState {
    std::string content;   ///< A digest of what the report says of the host.
    std::string delivery;  ///< A digest that changes whenever `sync` delivers a confirmation.
    std::string in_oned;   ///< The `SLICEPROBE_REPORT` that `sync` last saw there.
    bool managed = false;  ///< `sync` runs, so word will come.
    bool urgent = false;   ///< Without this report, oned pins VMs to what the slice has lost.
};

/// Notes that a report is on its way, and returns its `SLICEPROBE_REPORT`. That changes with the content,
/// and does not come back when the content does.
std::string note_sent(const ShimCall& call, const ReportState& state);

/// A report is one datagram, and is lost while oned is down. So it is due again until oned is known to have
/// it.
bool is_report_due(const ShimCall& call, const ReportState& state);

}  // namespace sliceprobe

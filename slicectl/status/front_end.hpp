#pragma once

#include "model/oned/fleet.hpp"
#include "model/oned/remotes.hpp"

namespace sliceprobe {

/// The timer, the settings and the stock probes of this machine. One that has none of them has no findings.
Findings front_end_findings(const Remotes& remotes, const std::vector<HostStatus>& hosts);

}  // namespace sliceprobe

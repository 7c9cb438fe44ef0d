#pragma once

#include "model/findings/finding.hpp"
#include "model/oned/host.hpp"
#include "model/oned/remotes.hpp"

namespace sliceprobe {

/// The timer, the settings and the stock probes of this machine. One that has none of them has no findings.
Findings front_end_findings(const Remotes& remotes, const std::vector<OnedHost>& hosts);

}  // namespace sliceprobe

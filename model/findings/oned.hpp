#pragma once

#include "model/capacity/capacity.hpp"
#include "model/findings/finding.hpp"
#include "model/oned/host.hpp"

namespace sliceprobe {

/// Where OpenNebula's picture of the host differs from the host.
Findings oned_findings(const Topology& topology, const Capacity& capacity, const OnedHost& oned);

}  // namespace sliceprobe

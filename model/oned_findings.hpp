#pragma once

#include "model/capacity.hpp"
#include "model/finding.hpp"
#include "model/oned_host.hpp"

namespace sliceprobe {

/// Where OpenNebula's picture of the host differs from the host.
Findings oned_findings(const Topology& topology, const Capacity& capacity, const OnedHost& oned);

}  // namespace sliceprobe

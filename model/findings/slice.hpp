#pragma once

#include "model/capacity/capacity.hpp"
#include "model/findings/finding.hpp"

namespace sliceprobe {

/// False for the host's own slices, on which no advice about VMs is given.
bool is_for_vms(const Host& host);

/// The threads of the cores that the slice has only a part of.
CpuSet split_cores(const Topology& topology, const CpuSet& allowed);

}  // namespace sliceprobe

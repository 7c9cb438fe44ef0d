#pragma once

#include "model/capacity/capacity.hpp"
#include "model/findings/finding.hpp"

namespace sliceprobe {

/// False for the host's own slices, on which no advice about VMs is given.
bool is_for_vms(const Host& host);

/// What is left of these nodes once their hugepage pools are set aside.
Bytes ordinary_memory(const Host& host, const NodeSet& nodes);

/// The threads of the cores that the slice has only a part of.
CpuSet split_cores(const Topology& topology, const CpuSet& allowed);

}  // namespace sliceprobe

#pragma once

#include <vector>

#include "model/capacity/capacity.hpp"

namespace sliceprobe {

/// No kernel numbers a CPU this high.
constexpr unsigned first_placeholder = 9000;

/// The candidates that lie in a core whose lowest thread is a candidate too. Under `PIN_POLICY=CORE`
/// oned uses that thread even when it is reserved, unless the whole core is.
CpuSet pinnable_cpus(const Topology& topology, const CpuSet& candidates);

/// The node's cores, each under an id that no other core of the node has.
std::vector<ReportedCore> identified_cores(const Node& node);

/// oned takes the threads per core from the lowest core of the lowest node, and crashes without one.
/// Widens or adds that core, and returns the CPUs made up for it.
CpuSet pad_first_core(std::vector<ReportedNode>& nodes, const CpuSet& present);

void drop_unpinnable(std::vector<ReportedNode>& nodes, const CpuSet& pinnable);

}  // namespace sliceprobe

#pragma once

#include <map>

#include "model/partition/cores.hpp"

namespace sliceprobe {

using CoresByNode = std::map<unsigned, std::size_t>;

/// How many cores each request gets on each node. Empty for one that may lie anywhere, or lists its CPUs.
/// `free` is what those lists leave.
std::vector<CoresByNode> node_quotas(const Topology& topology, const std::vector<CoreRequest>& requests,
                                     CoresByNode free);

/// The nodes in the order of their distance from one, itself first.
std::vector<const Node*> nearest_first(const Topology& topology, unsigned from);

}  // namespace sliceprobe

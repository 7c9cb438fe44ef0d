#pragma once

#include <chrono>
#include <map>
#include <optional>

#include "model/capacity/capacity.hpp"

namespace sliceprobe {

// oned takes a node's TOTAL at once, but frees its CPUs only at a host update, and aborts on a node with
// memory and no free CPU. So a node that was wholly reserved is held at TOTAL 0 until that update is due.

/// For each node that oned may have wholly reserved: since when ISOLCPUS has said otherwise, if it has.
using Holds = std::map<unsigned, std::optional<std::chrono::sys_seconds>>;

struct HoldClock {
    std::chrono::sys_seconds now;
    std::chrono::seconds wait;
    bool announces = false;  ///< This run prints ISOLCPUS for oned, so the wait can start.
};

/// Which nodes have a CPU that VMs may be pinned to.
struct OpenNodes {
    NodeSet all;
    NodeSet open;
};

OpenNodes open_nodes(const Host& host, const Policy& policy);

Holds next_holds(const Holds& before, const OpenNodes& nodes, const HoldClock& clock);

/// The nodes that have a pinnable CPU and must still offer nothing.
NodeSet held_nodes(const Holds& holds, const OpenNodes& nodes);

}  // namespace sliceprobe

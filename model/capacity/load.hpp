#pragma once

#include "model/capacity/overhead.hpp"
#include "model/capacity/room.hpp"

namespace sliceprobe {

/// What some VMs need once their guests have touched all their memory.
struct Load {
    std::size_t vms = 0;
    Bytes guests;  ///< Ordinary memory, as oned counts it.
    Bytes qemu;    ///< All else that is not hugepages.
    Bytes hugepages;

    Bytes ordinary() const { return guests + qemu; }
};

/// Ordinary memory that must come from certain nodes.
struct BoundNeed {
    NodeSet nodes;
    Bytes size;
    std::string vm;
};

/// Where the memory of a host's VMs is, and will be.
struct Occupancy {
    Load all;
    std::map<unsigned, Load> bound;  ///< To exactly that node, which oned charges for them.
    std::vector<BoundNeed> needs;    ///< Of all that are bound to fewer nodes than the slice has.
    NodeBytes unbound_held;          ///< What the others hold on each node.
    NodeBytes unbound_expected;      ///< And what they have yet to touch, spread over the room that is left.
};

/// All that must fit in one set of nodes that a VM is bound to.
struct BoundSet {
    NodeSet nodes;
    std::map<std::string, Bytes> sizes;  ///< By the name of each VM that is bound within it.
    Bytes bound;
    Bytes unbound;  ///< What other VMs hold there.
};

std::vector<BoundSet> bound_sets(const Occupancy& occupancy);

Occupancy occupancy_of(const std::vector<Vm>& vms, const Room& room, const OverheadEstimate& estimate,
                       bool hugepages_charged);

}  // namespace sliceprobe

#pragma once

#include "model/capacity/policy.hpp"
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
    Load counted;                    ///< The VMs that oned has on its books.
    std::map<unsigned, Load> bound;  ///< Those of them that are bound to exactly that node.
    Bytes uncounted;                 ///< The ordinary memory that the other VMs need.
    NodeBytes uncounted_bound;       ///< The part of that which is bound to exactly that node.
    std::vector<BoundNeed> needs;    ///< Of all VMs that are bound to fewer nodes than the slice has.
    NodeBytes unbound_held;          ///< What VMs hold on a node that they are not bound to.
    NodeBytes unbound_expected;      ///< What those have yet to touch, spread over the room that is left.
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

#pragma once

#include "model/capacity/policy.hpp"
#include "model/capacity/qemu_share.hpp"

namespace sliceprobe {

/// From the room of the host or of one node to its total. docs/memory.md has the rules.
struct OfferSteps {
    Bytes room;
    Bytes unbound;  ///< What VMs that oned charges to no node take here. Zero for the host.
    QemuShare qemu;
    Bytes ordinary;  ///< For guests, rounded.
    Bytes total;     ///< With hugepages.
    Bytes capacity;  ///< What guests and their QEMUs can hold, with all the pages on offer.
    Load load;
    Bytes pages;  ///< On offer.

    /// The largest VM that oned would still place.
    Bytes unbooked() const { return total - load.guests - load.hugepages; }
};

/// What guests can have of the memory that the kernel allows. Whatever oned places within it can run.
struct Offer {
    Room room;
    OfferSteps host;
    std::vector<OfferSteps> nodes;  ///< In the order of `Topology::nodes`.
    Bytes nodes_together;           ///< The nodes' ordinary memory, before unbound VMs come off.
    bool whole_pools = false;       ///< The totals have all the pages, and not only those in use.

    /// For `Policy::offered_before`.
    std::vector<Bytes> steady_figures() const;
};

/// `pages` are those on offer on each node, and `allowed` is min(limit, NUMA memory).
Offer make_offer(const Host& host, const Policy& policy, const NodeBytes& pages, Bytes allowed);

/// How many pages of each pool the slice's VMs are shown to hold.
std::vector<NodePages> pages_of_running_vms(const Host& host);

}  // namespace sliceprobe

#pragma once

#include "model/capacity/policy.hpp"
#include "model/capacity/qemu_share.hpp"

namespace sliceprobe {

/// From the room of the host or of one node to its total, in whole MiB. docs/dev/offer.md has the rules.
struct OfferSteps {
    Bytes uncounted;  ///< For VMs that oned does not count.
    Bytes unbound;    ///< For VMs that oned charges to no node. Zero for the host.
    Bytes room;       ///< What is left for the other VMs and their QEMUs. A node has at most the host's.
    Bytes share;      ///< QEMU's usual share, or the headroom.
    Bytes more;       ///< What very many or heavy QEMUs need beyond that.
    Bytes rounding;
    Bytes ordinary;   ///< For guests. A node has at most the host's.
    Bytes total;      ///< With hugepages.
    Bytes capacity;   ///< What guests and their QEMUs can hold, with all the pages on offer.
    Bytes untouched;  ///< The part of `unbound` that only root can see.
    Load load;
    Bytes pages;  ///< On offer.
};

/// What guests can have of the memory that the kernel allows. Whatever oned places within it can run.
struct Offer {
    Room room;
    OfferSteps host;
    std::vector<OfferSteps> nodes;  ///< In the order of `Topology::nodes`.
    bool whole_pools = false;       ///< The totals have all the pages, and not only those in use.
    bool share_is_set = false;      ///< By `headroom`.
};

/// `pages` are those on offer on each node, and `allowed` is min(limit, NUMA memory).
Offer make_offer(const Host& host, const Policy& policy, Room room, Occupancy occupancy,
                 const NodeBytes& pages, Bytes allowed);

/// How many pages of each pool oned's VMs are shown to hold.
std::vector<NodePages> pages_of_running_vms(const Host& host);

}  // namespace sliceprobe

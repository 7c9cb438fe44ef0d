#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "model/host/applied.hpp"

namespace sliceprobe {

/// So many small VMs that QEMU's usual share does not cover them. It is empty on an ordinary host.
struct Crowd {
    std::size_t vms = 0;
    Bytes average_guest;

    bool operator==(const Crowd&) const = default;
};

/// A negative `RESERVED_MEM`, by which the administrator lets oned book more than the total.
struct Overcommit {
    bool is_on = false;
    Bytes beyond_total;  ///< Where it is a number. A percentage adds nothing to a total of 0.

    bool operator==(const Overcommit&) const = default;
};

/// What oned has on its books for this host. It counts VMs that are powered off, which the host cannot see.
struct Booked {
    Crowd crowd;
    std::map<unsigned, Crowd> crowds_on_nodes;
    std::vector<NodePages> pages;
    std::map<unsigned, Bytes> debts;  ///< By node: how far its `USAGE` is below zero.
    Overcommit overcommit;

    bool operator==(const Booked&) const = default;
};

}  // namespace sliceprobe

#pragma once

#include <cstddef>
#include <vector>

#include "model/host/applied.hpp"

namespace sliceprobe {

/// What oned has on its books for this host. It counts VMs that are powered off, which the host cannot see.
struct Booked {
    std::size_t vms = 0;
    std::vector<NodePages> pages;

    bool operator==(const Booked&) const = default;
};

}  // namespace sliceprobe

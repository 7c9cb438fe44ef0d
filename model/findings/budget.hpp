#pragma once

#include "model/findings/facts.hpp"

namespace sliceprobe {

/// How the slices' limits and the hugepages share the host's memory.
struct Budget {
    const Group* ours = nullptr;  ///< The outermost level of the slice that has a limit, or else the slice.
    std::vector<std::string> terms;
    Bytes others;  ///< All but ours.
    Bytes sum;

    /// The largest limit of ours that leaves the kernel its reserve.
    Bytes room(const Topology& topology) const {
        return Bytes::from_kib((topology.memory - others - kernel_reserve(topology)).kib() / 4 * 4);
    }
};

Budget budget_of(const Facts& facts);

/// What the slice will be charged once every guest has touched all its memory, by the kernel's VMs or by
/// oned's.
Bytes promised_memory(const Facts& facts);

}  // namespace sliceprobe

#pragma once

#include <string>
#include <vector>

#include "model/host/host.hpp"

namespace sliceprobe {

/// One node's memory, and what is not the VMs'. Every size is whole MiB, so that it adds up on paper.
struct NodeRoom {
    unsigned id = 0;
    bool allowed = false;
    Bytes memory;
    Bytes pools;
    Bytes kernel;
    Bytes zfs;
    Bytes others;  ///< All other cgroups and processes.

    /// The ordinary memory that guests and their QEMUs can hold here.
    Bytes ordinary() const { return allowed ? memory - pools - kernel - zfs - others : Bytes{}; }
};

/// The ordinary memory that the VMs can hold before the kernel kills one, or stalls them.
struct Room {
    std::vector<NodeRoom> nodes;  ///< In the order of `Topology::nodes`.

    // What `NodeRoom::others` is made of, before what does not fit on its node moves to another.
    std::map<std::string, NodeBytes> limits;  ///< By the name of each group that takes its limit.
    NodeBytes without_limit;
    NodeBytes beyond_limits;  ///< What those groups hold on a node beyond that node's part of their limits.
    NodeBytes unknown;        ///< For groups that cannot be read.

    Bytes on_nodes;                     ///< On all allowed nodes together.
    std::optional<Limit<Bytes>> limit;  ///< The lower of `memory.max` and `memory.high`.
    std::optional<Bytes> under_limit;   ///< What the neighbours below the same limits leave of it.
    Bytes kernel_beyond_share;  ///< The part of `NodeRoom::kernel` that is measured, on allowed nodes.

    Bytes ordinary() const { return capped(on_nodes, under_limit); }
    Bytes ordinary_on(const NodeSet& ids) const;
    /// The allowed nodes that have memory.
    NodeSet allowed() const;
};

Room room_of(const Host& host);

/// The power of two that is at most one of so many `parts` of `memory`. It is at least 32 MiB on all but
/// the smallest hosts, since what a host's own programs hold varies by that much.
Bytes step_for(Bytes memory, std::uint64_t parts);

}  // namespace sliceprobe

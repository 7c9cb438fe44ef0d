#pragma once

#include <string>
#include <vector>

#include "model/host/host.hpp"

namespace sliceprobe {

/// What one neighbour may take from the VMs.
struct NeighbourShare {
    enum class Basis { limit, use, unknown };

    std::string name;
    Basis basis = Basis::limit;
    Bytes size;  ///< On the whole host.
    NodeBytes by_node;
};

/// One node's memory, and what is not the VMs'.
struct NodeRoom {
    unsigned id = 0;
    bool allowed = false;
    Bytes memory;
    Bytes pools;
    Bytes kernel;
    Bytes others;

    /// The ordinary memory that guests and their QEMUs can hold here.
    Bytes ordinary() const { return allowed ? memory - pools - kernel - others : Bytes{}; }
};

/// The ordinary memory that the VMs can hold before the kernel kills one, or stalls them.
struct Room {
    std::vector<NodeRoom> nodes;  ///< In the order of `Topology::nodes`.
    std::vector<NeighbourShare> neighbours;
    Bytes on_nodes;                     ///< On all allowed nodes together.
    std::optional<Limit<Bytes>> limit;  ///< The lower of `memory.max` and `memory.high`.
    std::optional<Bytes> under_limit;   ///< What the neighbours below the same limits leave of it.

    Bytes ordinary() const { return capped(on_nodes, under_limit); }
    Bytes ordinary_on(const NodeSet& ids) const;
    /// The allowed nodes that have memory.
    NodeSet allowed() const;
};

Room room_of(const Host& host);

}  // namespace sliceprobe

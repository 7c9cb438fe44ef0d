#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/id_set.hpp"

namespace sliceprobe {

using NodeBytes = std::map<unsigned, Bytes>;

/// `size` in proportion to `weights`. Empty where they are all zero.
NodeBytes spread(Bytes size, const NodeBytes& weights);
Bytes size_of(const NodeBytes& sizes);

/// The online CPUs of one sibling list.
struct Core {
    std::int64_t kernel_id = 0;
    CpuSet cpus;
};

struct HugepagePool {
    Bytes page_size;
    std::uint64_t pages = 0;
    std::uint64_t free = 0;
    std::uint64_t surplus = 0;  ///< Those of `pages` that leave the pool as soon as their holder ends.

    Bytes size() const { return page_size * pages; }
};

/// What the kernel has promised for one size of hugepages. It does so for the whole host, and not on a node.
struct PagePromises {
    std::uint64_t reserved = 0;   ///< Free pages that a process has mapped and has yet to touch.
    std::uint64_t on_demand = 0;  ///< Pages beyond the pools, which it would take from ordinary memory.
    bool is_made_on_demand = false;
};

struct Node {
    unsigned id = 0;
    Bytes memory;  ///< Includes the hugepage pools.
    Bytes free;
    std::vector<Core> cores;          ///< Ordered by lowest CPU.
    std::vector<HugepagePool> pools;  ///< Ordered by page size.
    std::vector<unsigned> distances;  ///< One for each of `Topology::nodes`, or none if unknown.
    std::string memory_file;
    Bytes kernel;       ///< The kernel's slabs and stacks that it cannot reclaim.
    Bytes page_tables;  ///< Those of processes and of guests.
    Bytes unlisted;     ///< In use, and on no line of `meminfo`: a driver's memory, ZFS's cache, or zram.
    Bytes anonymous;    ///< What processes and tmpfs hold.

    /// Such as a GPU's memory, or a CXL device's.
    bool is_memory_only() const { return cores.empty() && memory > Bytes{}; }

    CpuSet cpus() const {
        std::vector<unsigned> ids;
        for (const auto& core : cores) ids.insert(ids.end(), core.cpus.begin(), core.cpus.end());
        return CpuSet(std::move(ids));
    }
};

inline Bytes size_of(const std::vector<HugepagePool>& pools) {
    Bytes size;
    for (const auto& pool : pools) size += pool.size();
    return size;
}

/// What the machine has.
struct Topology {
    CpuSet present;
    CpuSet online;
    Bytes memory;
    std::vector<Node> nodes;  ///< Ordered by id, and never empty.
};

/// The memory of the nodes that the kernel puts its own on, which leaves out a GPU's or a CXL device's.
NodeBytes memory_beside_cpus(const Topology& topology);

Bytes hugepages_in_use(const Topology& topology);

/// `cpus` and their siblings.
CpuSet whole_cores(const Topology& topology, const CpuSet& cpus);

/// The nodes that have any of `cpus`.
NodeSet nodes_of(const Topology& topology, const CpuSet& cpus);

/// The least that the slices' limits and the hugepages must leave to the kernel.
inline Bytes kernel_reserve(const Topology& topology) {
    return std::min(Bytes{std::uint64_t{1} << 30}, Bytes{topology.memory.count / 16});
}

/// The default of a layout's `kernel-memory`. `memory` is that of the nodes with CPUs.
inline Bytes usual_kernel_memory(const Topology& topology, Bytes memory) {
    return kernel_reserve(topology) + Bytes{memory.count / 100};
}

}  // namespace sliceprobe

#pragma once

#include "base/error.hpp"
#include "model/facts/domains.hpp"
#include "model/host/hardware.hpp"
#include "model/host/topology.hpp"

namespace sliceprobe {

/// A slice that is to have cores of its own.
struct CoreRequest {
    Place place;  ///< Its key is the slice's name.
    std::size_t count = 0;
    CpuSet cpus;    ///< In place of `count`.
    NodeSet nodes;  ///< Where it must lie. Empty for anywhere.
    CpuSet had;
    CpuSet tied;  ///< What runs in it needs these.
};

/// The CPUs of each request, by rules 1, 2, 3 and 7 of docs/layout.md. The first request is that of
/// `system.slice`. At least one core is left over. Throws where the requests do not fit.
std::vector<CpuSet> divide_cores(const Topology& topology, const Hardware& hardware,
                                 const std::vector<CoreRequest>& requests, const PinnedCpus& pinned);

using CoresByNode = std::map<unsigned, std::size_t>;

/// How many cores each request gets on each node. Empty for a request that may lie anywhere or lists its
/// CPUs. `free` counts the cores that no request lists.
std::vector<CoresByNode> cores_per_node(const Topology& topology, const std::vector<CoreRequest>& requests,
                                        CoresByNode free);

/// The nodes in the order of their distance from one, itself first.
std::vector<const Node*> nearest_first(const Topology& topology, unsigned from);

/// A core while the cores are divided.
struct Seat {
    const Core* core = nullptr;
    unsigned node = 0;
    std::size_t cache = 0;
    std::size_t kind = 0;
    bool pinned = false;  ///< A VM is pinned to it.
    bool vital = false;   ///< That pin has no other core.
    std::optional<std::size_t> owner;
};

/// The `count` of `candidates` that best go with what `slice` has: one kind of core, then the fewest
/// last-level caches, then the most caches left whole, then the fewest nodes. All of them if there are fewer.
std::vector<Seat*> choose_seats(const std::vector<Seat>& all, const std::vector<Seat*>& candidates,
                                std::size_t count, std::size_t slice);

}  // namespace sliceprobe

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/capacity/fullness.hpp"
#include "model/capacity/offer.hpp"
#include "model/host/host.hpp"

namespace sliceprobe {

struct ReportedCore {
    std::int64_t id = 0;
    CpuSet cpus;
};

struct ReportedNode {
    unsigned id = 0;
    bool has_pinnable_cpu = false;
    bool usable = false;
    Bytes total;
    Bytes free;
    /// How far below zero `TOTAL` must be. oned offers `TOTAL - USAGE`, and `USAGE` can be negative.
    Bytes debt;
    std::vector<unsigned> by_distance;
    std::vector<ReportedCore> cores;
    std::vector<HugepagePool> pools;

    Bytes used() const { return total - free; }
};

/// One of the figures of which a total is the least.
template <class T>
struct Bound {
    std::string what;
    T value;
    std::string file;
};

/// The memory that the kernel allows: the least of the limit and the nodes' memory.
struct Allowed {
    Bytes memory;
    std::vector<Bytes> nodes;  ///< In the order of `Topology::nodes`.
    std::vector<Bound<Bytes>> bounds;
};

/// What VMs may use. Its memory is the offer where the policy has headroom, and else what is allowed.
/// Sizes are whole KiB, so that every format shows the same figure.
struct Capacity {
    std::string slice;
    CpuPercent cpu = 0;
    Bytes memory;
    Bytes debt;  ///< How far below zero `TOTALMEMORY` must be to close a host that oned overcommits.
    CpuSet allowed;
    CpuSet ignored;
    CpuSet pinnable;
    CpuSet reserved;  ///< `ISOLCPUS`.
    CpuSet absent;    ///< In `--isolate`, and not on this host.
    NodeSet mems;
    std::vector<ReportedNode> nodes;  ///< In the order of `Topology::nodes`.
    /// The pools before they are raised to what oned has booked.
    std::vector<NodePages> real_pages;

    std::optional<Limit<Bytes>> limit;  ///< The memory limit that the policy selects.
    Bytes mems_memory;
    bool pools_on_top = false;
    std::vector<Bound<CpuPercent>> cpu_bounds;
    Allowed allowed_memory;
    std::optional<Offer> offer;
    std::optional<Fullness> fullness;  ///< The bare report reads no use.

    Bytes offered_pools() const;
};

Capacity reconcile(const Host& host, const Policy& policy);

/// No kernel numbers a CPU this high.
constexpr unsigned first_placeholder = 9000;

/// The candidates that lie in a core whose lowest thread is a candidate too. Under `PIN_POLICY=CORE`
/// oned uses that thread even when it is reserved, unless the whole core is.
CpuSet pinnable_cpus(const Topology& topology, const CpuSet& candidates);

/// The node's cores, each under an id that no other core of the node has.
std::vector<ReportedCore> identified_cores(const Node& node);

/// oned takes the threads per core from the lowest core of the lowest node, and crashes without one.
/// Widens or adds that core, and returns the CPUs made up for it.
CpuSet pad_first_core(std::vector<ReportedNode>& nodes, const CpuSet& present);

void drop_unpinnable(std::vector<ReportedNode>& nodes, const CpuSet& pinnable);

}  // namespace sliceprobe

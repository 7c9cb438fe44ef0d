#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/capacity/booked.hpp"
#include "model/capacity/headroom.hpp"
#include "model/host/host.hpp"

namespace sliceprobe {

/// The administrator's choices.
struct Policy {
    bool filter_cores = false;
    CpuSet isolate;
    bool honour_high = false;
    bool hugepages_on_top = false;
    Headroom headroom;
    OverheadEstimate overhead;
    Bytes kept_before;  ///< The headroom of the last report, where that is known.
    NodeSet held;       ///< Nodes that offer no memory yet; see `hold.hpp`.
    Booked booked;
};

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

/// What VMs may use. Sizes are whole KiB, so that every format shows the same figure.
struct Capacity {
    std::string slice;
    CpuPercent cpu = 0;
    Bytes memory;
    CpuSet allowed;
    CpuSet ignored;
    CpuSet pinnable;
    CpuSet reserved;  ///< `ISOLCPUS`.
    CpuSet absent;    ///< In `--isolate`, and not on this host.
    NodeSet mems;
    NodeSet held;
    std::vector<ReportedNode> nodes;  ///< In the order of `Topology::nodes`.

    std::optional<Limit<Bytes>> limit;  ///< The memory limit that the policy selects.
    Bytes mems_memory;
    KeptMemory kept;
    bool pools_on_top = false;
    std::vector<Bound<CpuPercent>> cpu_bounds;
    std::vector<Bound<Bytes>> memory_bounds;

    Bytes offered_pools() const;
};

Capacity reconcile(const Host& host, const Policy& policy);

}  // namespace sliceprobe

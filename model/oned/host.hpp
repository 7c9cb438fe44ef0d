#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/id_set.hpp"
#include "model/host/slice.hpp"

namespace sliceprobe {

/// One `cpu:owner` of a core in oned.
struct OnedThread {
    static constexpr std::int64_t free = -1;
    static constexpr std::int64_t reserved = -2;

    unsigned cpu = 0;
    std::int64_t owner = free;  ///< Otherwise a VM's id.
};

struct OnedNode {
    unsigned id = 0;
    Bytes total;
    Bytes allocated;
    std::vector<std::vector<OnedThread>> cores;

    CpuSet cpus() const;
    /// Whether it has memory and no CPU that is free or held by a VM. oned and the scheduler abort on that.
    bool aborts_oned() const;
};

/// A VM that has a host, from `onevm list -x`.
struct OnedVm {
    std::int64_t id = 0;
    std::uint64_t host = 0;
    CpuSet cpus;  ///< Also of a VM with only `NODE_AFFINITY` or hugepages, which no core shows.
    NodeSet memory_nodes;
};

struct OnedCluster {
    std::int64_t id = 0;
    std::string reserved_cpu;
    std::string reserved_memory;
};

/// A host as OpenNebula knows it.
struct OnedHost {
    std::uint64_t id = 0;
    std::string name;
    std::int64_t cluster = 0;
    std::string driver;    ///< `IM_MAD`.
    bool offline = false;  ///< oned does not monitor it.

    // From the template. `slice` is empty for a host that the probe does not report on.
    std::string slice;
    std::string status;
    CpuSet isolcpus;
    CpuSet allowed;
    std::optional<NodeSet> mems;
    std::string reserved_cpu;
    std::string reserved_memory;
    std::optional<std::chrono::sys_seconds> reported;
    std::string version;
    std::string token;
    std::string confirmed;
    std::int64_t running_vms = 0;

    CpuPercent total_cpu = 0;
    CpuPercent max_cpu = 0;  ///< After `RESERVED_CPU`.
    CpuPercent allocated_cpu = 0;
    Bytes total_memory;
    Bytes allocated_memory;
    Bytes allocated_hugepages;  ///< Part of the above.
    std::vector<OnedNode> nodes;

    /// The CPUs in its cores that the probe made up. They stay reserved for as long as the host exists.
    CpuSet placeholders() const;
    bool is_ours() const { return !slice.empty(); }
    bool in_error() const { return status.starts_with("error:"); }
};

/// How oned's cores stand against a list of CPUs that VMs must not have.
struct Reservations {
    CpuSet known;     ///< In any core.
    CpuSet twice;     ///< In two cores.
    CpuSet reserved;  ///< Now.
    CpuSet to_reserve;
    CpuSet to_free;
    std::map<std::int64_t, CpuSet> forbidden_by_vm;

    bool update_due() const { return !to_reserve.empty() || !to_free.empty(); }
    /// What an update would do: `reserve 3,11 and free 4`.
    std::string change() const;
};

Reservations compare_reservations(const OnedHost& host, const CpuSet& forbidden);

}  // namespace sliceprobe

#pragma once

#include <cstdint>
#include <map>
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
};

/// A host as OpenNebula knows it.
struct OnedHost {
    std::uint64_t id = 0;
    std::string name;

    // From the template. `slice` is empty for a host that the probe does not report on.
    std::string slice;
    std::string status;
    CpuSet isolcpus;
    CpuSet allowed;
    std::string reserved_cpu;
    std::string reserved_memory;

    CpuPercent total_cpu = 0;
    CpuPercent max_cpu = 0;  ///< After `RESERVED_CPU`.
    CpuPercent allocated_cpu = 0;
    Bytes total_memory;
    Bytes allocated_memory;
    std::vector<OnedNode> nodes;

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

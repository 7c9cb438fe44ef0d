#pragma once

#include <optional>

#include "base/command_line.hpp"
#include "slicectl/exec/cpu_pool.hpp"
#include "slicectl/exec/group.hpp"
#include "slicectl/exec/request.hpp"

namespace sliceprobe {

/// Where `exec` is to run its command.
struct Placement {
    std::optional<CpuSet> initial;
    std::optional<WorkloadGroup> group;
    std::optional<CpuSet> final;
    std::optional<CpuSet> within;  ///< The slice's CPUs, or a recording's online ones. Unknown otherwise.
    std::optional<PoolType> pool;
    Grant grant;
    std::string warning = {};
};

/// What a request needs to know of the host.
struct ExecFacts {
    std::optional<CpuSet> online;
    std::optional<WorkloadGroup> group;
    std::optional<CpuSet> within;
    // For a pool or a list:
    Topology topology;
    std::string vm_slice;
    CpuSet vm_cpus;
    bool joins_vms = false;  ///< `--slice` names that slice, or one inside it.
};

ExecFacts read_exec_facts(const ExecRequest& request, const FileSource& source, pid_t caller);

/// Throws where the request does not fit the host. `taken` holds the cores of other exclusive workloads.
Placement place(const ExecRequest& request, const ExecFacts& facts, const CpuSet& taken);

}  // namespace sliceprobe

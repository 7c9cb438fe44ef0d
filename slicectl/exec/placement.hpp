#pragma once

#include <optional>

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
    std::string pool_name;
    Grant grant;
    std::vector<std::string> warnings = {};

    /// What a message calls the source of `final`.
    std::string origin(const ExecRequest& request) const;
};

/// What a request needs to know of the host.
struct ExecFacts {
    std::optional<CpuSet> online;
    std::optional<WorkloadGroup> group;
    std::optional<Slice> slice;
    std::optional<CpuSet> within;
    CpuSet unbalanced;  ///< The scheduler moves no thread onto these, or off them.
    // For a pool or a list:
    std::string vm_slice;
    CpuSet vm_cpus;
    bool joins_vms = false;  ///< `--slice` names that slice, or one inside it.
    // For a pool:
    Topology topology;
    CpuSet system_cpus;  ///< Those that the host's own slices have been given, and the lowest.
    bool under_systemd = false;
};

/// All but the group. Throws for a file of pools that does not fit the host's cores.
ExecFacts read_cpu_facts(const ExecRequest& request, const FileSource& source);
ExecFacts read_exec_facts(const ExecRequest& request, const FileSource& source, pid_t caller);

/// The cores of `--slice` that neither the host nor the VMs have. Throws where there is none.
CpuPool pool_of_slice(const ExecFacts& facts);

/// Throws where the request does not fit the host. `taken` holds the cores of other exclusive workloads.
Placement place(const ExecRequest& request, const ExecFacts& facts, const CpuSet& taken);

/// The same for one pool, whatever pool the request names.
Placement place_in(const CpuPool& pool, const ExecRequest& request, const ExecFacts& facts,
                   const CpuSet& taken);

}  // namespace sliceprobe

#pragma once

#include <optional>

#include "slicectl/exec/cpu_pool.hpp"
#include "slicectl/exec/group.hpp"

namespace sliceprobe {

/// The options of `exec`, before they are checked against a host.
struct ExecRequest {
    std::optional<CpuSet> initial;
    std::optional<CpuSet> final;
    std::optional<std::string> slice;
    std::optional<std::uint64_t> quota;  ///< Microseconds of CPU time for each second.
    std::optional<CpuPools> pools;
    std::string pool;
    PoolRequest from_pool;
    std::optional<std::string> vm_slice;

    /// `--slice` with `--count`, and no file.
    bool slice_is_pool() const { return !pools && from_pool.count; }
    bool is_exclusive() const {
        return pools ? pools->named(pool).type == PoolType::exclusive : slice_is_pool();
    }
};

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

/// Reads all but `group`. Throws for a file of pools that does not fit the host's cores.
ExecFacts read_cpu_facts(const ExecRequest& request, const FileSource& source);
ExecFacts read_exec_facts(const ExecRequest& request, const FileSource& source, pid_t caller);

/// The cores of `--slice` that neither the host nor the VMs have. Throws where there is none.
CpuPool pool_of_slice(const ExecFacts& facts);

/// Throws where the request does not fit the host. `taken` holds the cores of other exclusive workloads.
Placement place(const ExecRequest& request, const ExecFacts& facts, const CpuSet& taken);

/// Moves this process to its placement, and becomes the command. Returns only as `become` does.
int launch(const Placement& placement, const std::vector<std::string>& command);
/// What `--dry-run` prints in place of that.
std::string rehearse(const Placement& placement, const std::vector<std::string>& command, bool live);

}  // namespace sliceprobe

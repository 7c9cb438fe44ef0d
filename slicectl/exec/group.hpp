#pragma once

#include <optional>

#include "model/host/slice.hpp"
#include "parsers/cgroup/tree.hpp"
#include "parsers/kernel/process.hpp"

namespace sliceprobe {

/// The limits that a workload's group is to get.
struct GroupLimits {
    bool cpuset = false;                 ///< Of its exclusive cores.
    std::optional<std::uint64_t> quota;  ///< Microseconds of CPU time for each second.
};

/// What a caller may do with the cgroup of the service that it runs in.
struct ServiceRights {
    bool is_root = true;
    bool is_its_command = true;          ///< systemd started this very process for `ExecStart=`.
    std::vector<std::string> delegated;  ///< The controllers that `Delegate=` gives the service.
    bool has_release = false;            ///< A unit of ours already takes the cpuset back at its stop.
    std::string own_cpus;                ///< The service's `AllowedCPUs`.
};

/// A cgroup of a workload's own, in a slice.
struct WorkloadGroup {
    CgroupTree tree;
    CgroupPath slice;
    GroupLimits limits;
    std::string no_cpuset;  ///< Why it cannot have the cpuset that was wanted, and what would help.
    bool as_scope = false;  ///< systemd makes it.

    std::string service;  ///< That of the caller, where it runs in one.
    CgroupPath service_cgroup;
    bool stays = false;      ///< The service lies in the slice, and its cgroup serves as the group.
    bool delegated = false;  ///< The group is a child of that cgroup instead.
    ServiceRights rights;

    /// `scope`, `cgroup`, `service` or `delegated`.
    const char* kind() const;
};

/// Throws where the slice has no place for such a group, or the caller would escape its service.
WorkloadGroup plan_group(const FileSource& source, const Slice& slice, const GroupLimits& limits,
                         pid_t caller);

/// Chooses how a group that stays in its service gets its limits, by `group.rights`. Throws where it cannot
/// get its quota.
void plan_limits_in_service(WorkloadGroup& group);

/// Whether the process is in its group already, and that needs no limit.
bool is_joined(const WorkloadGroup& group);

/// Makes the group on the live host, and moves `process` into it. `cpus` are for its cpuset, if it gets one.
void join_group(const WorkloadGroup& group, const ProcessId& process, const CpuSet& cpus);

/// The words of a file such as `cgroup.controllers` or `cgroup.procs`. None where its cgroup has gone.
std::vector<std::string> words_in(const FileSource& source, const std::string& path);
bool lists_cpuset(const FileSource& source, const std::string& path);

// What `exec` asks of systemd. `cpuset` is empty for a workload that gets none.

/// Moves the process into a new scope, which ends with the workload.
void start_scope(const WorkloadGroup& group, const ProcessId& process, const CpuSet& cpuset);

/// Sets the limits of the caller's own service. The cpuset lasts until that service stops.
void limit_service(const WorkloadGroup& group, const ProcessId& process, const CpuSet& cpuset);

/// Has systemd leave the cpuset controller on in a slice until that slice stops.
void hold_cpusets_on(const CgroupPath& slice, const ProcessId& process);

/// Whether `limit_service` made this unit.
bool is_release_unit(const std::string& unit);

/// `CPUQuota=150.00%`.
std::string quota_setting(std::uint64_t microseconds);

}  // namespace sliceprobe

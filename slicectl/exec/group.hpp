#pragma once

#include <optional>

#include "model/host/slice.hpp"
#include "parsers/cgroup/tree.hpp"
#include "parsers/kernel/process.hpp"

namespace sliceprobe {

/// What the kernel is to hold a workload's group to.
struct GroupLimits {
    bool cpuset = false;                 ///< Of its exclusive cores.
    std::optional<std::uint64_t> quota;  ///< Microseconds of CPU time for each second.
};

/// What a caller may do with the cgroup of the service that it runs in.
struct ServiceRights {
    bool is_root = true;
    bool is_its_command = true;          ///< systemd started this very process for `ExecStart=`.
    std::vector<std::string> delegated;  ///< The controllers that `Delegate=` gives the service.
    bool has_release = false;            ///< A unit of ours is there already to end the service's cpuset.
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

}  // namespace sliceprobe

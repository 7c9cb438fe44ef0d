#pragma once

#include <optional>

#include "model/host/slice.hpp"
#include "parsers/cgroup/tree.hpp"
#include "parsers/kernel/process.hpp"

namespace sliceprobe {

/// A cgroup of a workload's own, in a slice.
struct WorkloadGroup {
    CgroupTree tree;
    CgroupPath slice;
    bool as_scope = false;  ///< systemd makes it.
    std::string service;    ///< That of the caller, where it runs in one.
    bool stays = false;     ///< The service lies in the slice, and its cgroup serves as the group.
    std::optional<std::uint64_t> quota;  ///< Microseconds of CPU time for each second.
};

/// Throws where the slice has no place for such a group, or the caller would escape its service.
WorkloadGroup plan_group(const FileSource& source, const Slice& slice, std::optional<std::uint64_t> quota,
                         pid_t caller);

/// Makes the group on the live host, and moves `process` into it.
void join_group(const WorkloadGroup& group, const ProcessId& process);

}  // namespace sliceprobe

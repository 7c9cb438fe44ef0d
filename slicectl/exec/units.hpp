#pragma once

#include "slicectl/exec/group.hpp"

namespace sliceprobe {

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

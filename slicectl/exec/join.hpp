#pragma once

#include "slicectl/exec/group.hpp"

namespace sliceprobe {

/// Whether the process is in its group already, and that needs no limit.
bool is_joined(const WorkloadGroup& group);

/// Makes the group on the live host, and moves `process` into it. `cpus` are for its cpuset, if it gets one.
void join_group(const WorkloadGroup& group, const ProcessId& process, const CpuSet& cpus);

}  // namespace sliceprobe

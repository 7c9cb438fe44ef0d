#pragma once

#include <sys/types.h>

#include <string_view>

#include "slicectl/system/scheduler.hpp"

namespace sliceprobe {

// A pid of 0 is this process.

/// Sets exactly `cpus`, or throws naming those that the kernel refused or trimmed. `what` names the list.
void set_affinity(pid_t pid, const CpuSet& cpus, std::string_view what);

/// To the whole cpuset of the process's cgroup. Newer kernels would otherwise keep the caller's mask.
void reset_affinity(pid_t pid);

}  // namespace sliceprobe

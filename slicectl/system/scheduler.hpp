#pragma once

#include <sys/types.h>

#include <optional>

#include "base/id_set.hpp"

namespace sliceprobe {

/// Ties a thread to these CPUs. Returns 0, or the `errno` with which the kernel refused.
int try_set_affinity(pid_t thread, const CpuSet& cpus);
/// The same for every CPU that there could be.
int try_set_any_cpu(pid_t thread);

/// None for a thread that has ended.
std::optional<CpuSet> affinity_of(pid_t thread);

}  // namespace sliceprobe

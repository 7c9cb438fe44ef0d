#pragma once

#include <sys/types.h>

#include "base/id_set.hpp"

namespace sliceprobe {

/// Ties a thread to these CPUs. Returns 0, or the `errno` with which the kernel refused.
int try_set_affinity(pid_t thread, const CpuSet& cpus);

}  // namespace sliceprobe

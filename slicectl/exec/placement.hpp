#pragma once

#include <optional>

#include "base/command_line.hpp"
#include "slicectl/exec/cpu_pool.hpp"
#include "slicectl/exec/group.hpp"

namespace sliceprobe {

/// Where `exec` is to run its command.
struct Placement {
    std::optional<CpuSet> initial;
    std::optional<WorkloadGroup> group;
    std::optional<CpuSet> final;
    std::optional<CpuSet> within;  ///< The slice's CPUs, or a recording's online ones. Unknown otherwise.
    std::optional<PoolType> pool;
    CpuSet pool_cpus;
};

/// Checks the options against the host and, unless it is a dry run, claims any exclusive cores.
/// With neither a slice nor a pool it reads no file.
Placement plan_placement(const CommandLine& line, const std::string& program);

}  // namespace sliceprobe

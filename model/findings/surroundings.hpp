#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/capacity/capacity.hpp"
#include "model/findings/finding.hpp"

namespace sliceprobe {

/// A cgroup at or beside the slice.
struct Group {
    CgroupPath path;
    CpuSet cpus;  ///< Effective and online.
    bool sets_cpuset = false;
    std::optional<Sourced<std::string>> invalid_partition;
    std::optional<Bytes> own_memory_limit;
    Knob cpus_knob;
    Knob memory_knob;
};

/// What `check` and `explain` read beyond the report.
struct Surroundings {
    std::vector<Group> lineage;     ///< From the level below the root down to the slice itself.
    std::vector<Group> neighbours;  ///< The siblings of each of those.
    CpuSet isolated;                ///< By `isolcpus=`.
    std::optional<Sourced<std::uint64_t>> oom_kills;
};

Findings surroundings_findings(const Host& host, const Capacity& capacity, const Surroundings& around);

}  // namespace sliceprobe

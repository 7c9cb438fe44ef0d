#pragma once

#include <string>
#include <vector>

#include "base/id_set.hpp"
#include "model/host/cgroup_path.hpp"

namespace sliceprobe {

/// What a workload gets from a pool.
struct Grant {
    CpuSet cpus;   ///< For the workload to run on.
    CpuSet cores;  ///< Every thread that nobody else may get. Empty unless the pool is exclusive.
};

/// A unit that may run on another workload's cores, with its most tightly pinned thread. Outside any unit,
/// it is one process.
struct Intruder {
    CgroupPath cgroup;
    std::string thread_name;
    int thread = 0;
    CpuSet cpus;  ///< The claimed ones that it may use.
};

/// A standing claim on exclusive cores, beside what the kernel shows of them.
struct Holding {
    std::string pool;
    std::string program;
    Grant grant;
    int process = 0;  ///< The workload's oldest that lives.
    CgroupPath cgroup;
    CpuSet slice_cpus;  ///< Those of the slice below the root that holds `cgroup`.
    CpuSet astray;      ///< CPUs outside its cores that its own threads may use.
    std::vector<Intruder> intruders;
};

/// The service or scope that holds a cgroup. Empty where there is none.
inline std::string unit_holding(const CgroupPath& cgroup) {
    const auto unit = std::ranges::find_if(cgroup.parts(), [](const std::string& part) {
        return part.ends_with(".service") || part.ends_with(".scope");
    });
    return unit == cgroup.parts().end() ? "" : *unit;
}

}  // namespace sliceprobe

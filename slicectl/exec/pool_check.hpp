#pragma once

#include "model/findings/facts.hpp"
#include "slicectl/exec/placement.hpp"

namespace sliceprobe {

constexpr const char* default_pools_file = "/etc/sliceprobe/pools.yaml";

/// What `exec` would say to a workload that asks for all of a pool.
struct PoolVerdict {
    std::string refusal;
    std::vector<std::string> warnings;
};

PoolVerdict judge_pool(const CpuPool& pool, const ExecFacts& facts);

/// A warning for each pool of the host's own file that could not serve its workloads on the host `after` a
/// layout. A pool belongs to the slice that holds all its CPUs `before`.
std::vector<std::string> pools_broken_by_layout(const FileSource& host, const Facts& before,
                                                const Facts& after);

}  // namespace sliceprobe

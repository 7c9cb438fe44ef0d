#pragma once

#include "model/facts/facts.hpp"
#include "slicectl/exec/placement.hpp"

namespace sliceprobe {

constexpr const char* default_pools_file = "/etc/sliceprobe/pools.yaml";

/// Throws what `exec` would refuse of any of the pools, and returns what it would warn of.
std::vector<std::string> check_pools(const CpuPools& pools, const ExecFacts& facts);

/// A warning for each pool of the host's own file that a layout would break. A pool belongs to the slice that
/// holds all its CPUs `before` the layout.
std::vector<std::string> pools_broken_by_layout(const FileSource& host, const Facts& before,
                                                const Facts& after);

}  // namespace sliceprobe

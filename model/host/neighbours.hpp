#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/host/applied.hpp"

namespace sliceprobe {

using NodeBytes = std::map<unsigned, Bytes>;

/// `size` in proportion to `weights`. Empty where they are all zero.
NodeBytes spread(Bytes size, const NodeBytes& weights);
Bytes size_of(const NodeBytes& sizes);

/// A cgroup that shares the host's memory with the VMs: another slice, or a container in theirs.
struct Neighbour {
    CgroupPath path;
    std::optional<Bytes> limit;
    CpuSet cpus;             ///< Empty for all.
    NodeSet mems;            ///< Empty for all.
    Bytes unreclaimable;     ///< What it cannot give back.
    NodeBytes held_by_node;  ///< The part of that whose node is known.
    bool limit_is_known = true;
    std::string trouble;  ///< Why one of its files could not be read.
};

/// The memory limit of a cgroup above the slice, which the neighbours below it use up too.
struct SharedLimit {
    CgroupPath path;
    Bytes size;
};

/// All that competes with the VMs for memory.
struct Neighbourhood {
    std::vector<Neighbour> groups;
    std::vector<SharedLimit> limits;
    NodeBytes unowned;  ///< What processes hold that none of these groups, nor the slice, is charged for.
    Bytes min_free;     ///< The kernel's `min_free_kbytes`.
    Bytes per_cpu;      ///< The kernel's memory for each CPU, of all CPUs together.
};

/// With the limits and CPUs that a layout gives to the slices beside `slice`.
Neighbourhood under_layout(Neighbourhood neighbours, const std::vector<Share>& layout,
                           const CgroupPath& slice);

}  // namespace sliceprobe

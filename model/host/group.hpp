#pragma once

#include <vector>

#include "model/host/applied.hpp"
#include "model/host/slice.hpp"
#include "model/host/topology.hpp"
#include "model/host/unit_settings.hpp"

namespace sliceprobe {

/// A cgroup at or beside the VMs' slice, or a container in it. The report reads only its memory and where it
/// runs. `check`, `explain` and `plan` read the rest too.
struct Group {  // NOLINT(misc-no-recursion): a copy goes one level down
    CgroupPath path;
    bool stopped = false;  ///< It has no cgroup. Its figures are those that its unit would give it.
    CpuSet cpus;           ///< Effective and online. The report leaves it empty on a host of one node.
    NodeSet mems;          ///< Effective. Empty for all.

    std::optional<Bytes> own_memory_limit;
    std::optional<Bytes> own_memory_high;
    std::optional<Bytes> unreclaimable;  ///< What it holds and cannot give back.
    Bytes charged_pages;                 ///< The part of that which is hugepages.
    NodeBytes held_by_node;              ///< The part of the rest whose node is known.
    std::vector<Group> limited_slices;   ///< Those inside it that have a limit, where it has none.
    std::string trouble;                 ///< Why one of its files could not be read.
    bool is_unknown = false;             ///< The trouble hides how much it may take, or where.

    CpuSet own_cpus;  ///< Empty where it sets no cpuset.
    NodeSet own_mems;
    std::optional<Sourced<std::string>> partition;  ///< None for a plain member.
    std::optional<bool> balances_load;              ///< On v1.
    std::optional<CpuPercent> own_quota;
    std::optional<OomCounters> oom;
    UnitSettings configured;
    Knob cpus_knob;
    Knob memory_knob;

    /// The name of the cgroup directly below the root that it is, or lies in.
    const std::string& top_name() const { return path.parts().front(); }
    /// Its hard limit, or else its soft one.
    std::optional<Bytes> limit() const { return own_memory_limit ? own_memory_limit : own_memory_high; }
    /// The ordinary memory that it cannot give back.
    Bytes held() const { return unreclaimable.value_or(Bytes{}) - charged_pages; }
    bool sets_cpuset() const { return !own_cpus.empty(); }
    bool is_partition() const {
        return partition && (partition->value == "root" || partition->value == "isolated");
    }
};

/// The memory limit of a cgroup above the slice, which the neighbours below it use up too.
struct SharedLimit {
    CgroupPath path;
    Bytes size;
};

/// All that competes with the VMs for memory.
struct Neighbourhood {
    std::vector<Group> groups;  ///< The other slices, and the containers in the VMs' slice.
    std::vector<SharedLimit> limits;
    NodeBytes unowned;  ///< What processes hold that none of these groups, nor the slice, is charged for.
    NodeBytes kernel;   ///< What the kernel and its drivers hold or keep free.
    Bytes zfs_floor;    ///< The size below which ZFS does not shrink its cache.
};

/// With the limits and CPUs that a layout gives to the slices beside `slice`.
Neighbourhood under_layout(Neighbourhood neighbours, const std::vector<Portion>& layout,
                           const CgroupPath& slice);

}  // namespace sliceprobe

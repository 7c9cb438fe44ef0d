#pragma once

#include "model/capacity/capacity.hpp"
#include "model/host/surroundings.hpp"
#include "model/oned/host.hpp"

namespace sliceprobe {

/// All that `probe check` and `slicectl plan` know of a host.
struct Facts {
    Host host;
    Policy policy;
    Capacity capacity;
    Surroundings around;
    std::optional<OnedHost> oned;
    bool oned_is_named = false;  ///< Its name is the one that `--host` gave.

    /// The slice's own group. None for the root.
    const Group* own_group() const { return around.lineage.empty() ? nullptr : &around.lineage.back(); }
    /// That one, and the slices beside it.
    std::vector<const Group*> slices() const;
    bool is_overcommitted() const {
        return host.booked.overcommit.is_on || (oned && oned->overcommit().is_on);
    }
    /// Whether VMs run there, or would.
    bool holds_vms(const Group& group) const;
    /// The CPUs that VMs of the slice are pinned to, by the kernel or in oned.
    CpuSet pinned_cpus() const;
    CpuSet pinned_in_oned() const;
    /// Online, and neither in a slice nor set apart by `isolcpus=`.
    CpuSet lost_cpus() const;
    /// Allowed, and outside the scheduler's load balancing.
    CpuSet unbalanced_cpus() const;
};

}  // namespace sliceprobe

#pragma once

#include <vector>

#include "model/host/applied.hpp"
#include "model/host/group.hpp"

namespace sliceprobe {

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
Neighbourhood under_layout(Neighbourhood neighbours, const std::vector<Share>& layout,
                           const CgroupPath& slice);

}  // namespace sliceprobe

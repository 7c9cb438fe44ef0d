#pragma once

#include "model/host/slice.hpp"
#include "parsers/cgroup/tree.hpp"

namespace sliceprobe {

/// The kills for lack of memory in a group and below it. None for a group that has no such counter.
std::optional<OomCounters> read_kills_in(const FileSource& source, const CgroupTree& tree,
                                         const CgroupPath& path);

/// The same for the VMs' slice. cgroup v1 counts a kill only in the victim's own group, which goes with the
/// VM. So there, each kill on the host counts that no other slice shows as its own.
std::optional<OomCounters> read_kills_of_vms(const FileSource& source, const CgroupTree& tree,
                                             const CgroupPath& slice);

}  // namespace sliceprobe

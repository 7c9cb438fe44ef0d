#pragma once

#include "model/host/host.hpp"
#include "parsers/cgroup/tree.hpp"

namespace sliceprobe {

/// `host` must have its VMs. A neighbour's file that cannot be read is noted with that neighbour, and is no
/// error.
Neighbourhood read_neighbours(const FileSource& source, const CgroupTree& tree, const Host& host);

/// A group's limits, and what it holds.
void read_memory_of(const FileSource& source, const CgroupTree& tree, const Host& host, Group& group);

}  // namespace sliceprobe

#pragma once

#include "model/host/host.hpp"
#include "model/host/surroundings.hpp"
#include "parsers/cgroup/tree.hpp"

namespace sliceprobe {

/// `host` must have its VMs. If a neighbour's file cannot be read, that becomes its `trouble`, not an error.
Neighbourhood read_neighbours(const FileSource& source, const CgroupTree& tree, const Host& host);

/// A group's limits, and what it holds.
void read_memory_of(const FileSource& source, const CgroupTree& tree, const Host& host, Group& group);

/// Fills `lineage`, `neighbours` and `others`.
void read_groups(const FileSource& source, const CgroupTree& tree, const Host& host, Surroundings& around);

}  // namespace sliceprobe

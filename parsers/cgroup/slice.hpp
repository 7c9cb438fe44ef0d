#pragma once

#include "model/host/slice.hpp"
#include "model/host/topology.hpp"
#include "parsers/cgroup/tree.hpp"

namespace sliceprobe {

/// Only `machine.slice` may be absent: any other name is then most likely mistyped.
Slice read_slice(const FileSource& source, const CgroupTree& tree, const Topology& topology,
                 const std::string& name);

}  // namespace sliceprobe

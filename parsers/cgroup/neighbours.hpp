#pragma once

#include "model/host/host.hpp"
#include "parsers/cgroup/tree.hpp"

namespace sliceprobe {

/// A neighbour's file that cannot be read is noted with that neighbour, and is no error.
Neighbourhood read_neighbours(const FileSource& source, const CgroupTree& tree, const Host& host);

}  // namespace sliceprobe

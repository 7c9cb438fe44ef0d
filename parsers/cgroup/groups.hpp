#pragma once

#include "model/host/host.hpp"
#include "model/host/surroundings.hpp"
#include "parsers/cgroup/tree.hpp"

namespace sliceprobe {

/// Fills `lineage`, `neighbours` and `others`.
void read_groups(const FileSource& source, const CgroupTree& tree, const Host& host, Surroundings& around);

}  // namespace sliceprobe

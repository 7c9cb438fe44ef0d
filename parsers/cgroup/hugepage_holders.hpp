#pragma once

#include "model/host/host.hpp"
#include "parsers/cgroup/tree.hpp"

namespace sliceprobe {

// Who holds hugepages is shown by the hugetlb controller. systemd does not enable that, so elsewhere the
// processes are asked. Where no page is in use, neither is read.

/// Where only a sum is shown, each pool that could hold those pages is taken to hold them.
std::vector<NodePages> read_pages_outside(const FileSource& source, const CgroupTree& tree, const Host& host);

Bytes read_pages_held_inside(const FileSource& source, const CgroupTree& tree, const Host& host);

}  // namespace sliceprobe

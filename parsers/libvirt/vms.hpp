#pragma once

#include "model/host/vm.hpp"
#include "parsers/cgroup/tree.hpp"

namespace sliceprobe {

enum class VmDetail { sums, all };

/// The VMs below `top`, from the cgroups that libvirt makes and from `/proc`. It reads no file that needs
/// privileges or walks a guest's page tables. A VM that ends meanwhile is left out.
std::vector<Vm> read_vms(const FileSource& source, const CgroupTree& tree, const CgroupPath& top,
                         VmDetail detail);

}  // namespace sliceprobe

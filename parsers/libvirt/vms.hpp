#pragma once

#include "model/host/host.hpp"
#include "parsers/cgroup/tree.hpp"

namespace sliceprobe {

/// Each adds to the one before.
enum class VmDetail {
    process,  ///< What its QEMU shows: its name, its hugepages and its size at the start.
    sized,    ///< Its charge and its present size.
    placed,   ///< The nodes that it is bound to, or else those that hold its memory.
    all,
};

/// The VMs in `slice`, whether libvirt or something else has started their QEMU. `VmDetail::all` adds
/// libvirt's VMs in other slices, and OpenNebula's containers. A VM that ends meanwhile is left out. It needs
/// no privileges, and reads no file that makes the kernel walk a guest's page tables.
std::vector<Vm> read_vms(const FileSource& source, const CgroupTree& tree, const CgroupPath& slice,
                         VmDetail detail);

/// The host's VMs that have a memory limit of their own, and the VMs outside its slice. Of the latter, only
/// the name and the cgroup are read.
std::vector<Vm> vms_that_can_come_to_harm(const FileSource& source, const CgroupTree& tree, const Host& host);

}  // namespace sliceprobe

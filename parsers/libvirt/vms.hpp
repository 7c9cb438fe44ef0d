#pragma once

#include "model/host/host.hpp"
#include "parsers/cgroup/tree.hpp"

namespace sliceprobe {

/// Each adds to the one before.
enum class VmDetail {
    sums,    ///< Its charge, and its size at the start.
    sized,   ///< Its present size.
    placed,  ///< The nodes that it is bound to, or else those that hold its memory.
    all,
};

/// The VMs in `slice`, from the cgroups that libvirt makes and from `/proc`, with any QEMU that something
/// else has started there. With `VmDetail::all`, libvirt's VMs in other slices and OpenNebula's containers
/// are among them. It needs no privileges, and reads no file that walks a guest's page tables. A VM that ends
/// meanwhile is left out.
std::vector<Vm> read_vms(const FileSource& source, const CgroupTree& tree, const CgroupPath& slice,
                         VmDetail detail);

/// Those of the host's VMs that have a limit of their own, with it, and by name the VMs outside its slice.
std::vector<Vm> vms_that_can_come_to_harm(const FileSource& source, const CgroupTree& tree, const Host& host);

}  // namespace sliceprobe

#pragma once

#include "model/host/vm.hpp"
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
/// else has started there. With `VmDetail::all`, libvirt's VMs in other slices are among them. It needs no
/// privileges, and reads no file that walks a guest's page tables. A VM that ends meanwhile is left out.
std::vector<Vm> read_vms(const FileSource& source, const CgroupTree& tree, const CgroupPath& slice,
                         VmDetail detail);

}  // namespace sliceprobe

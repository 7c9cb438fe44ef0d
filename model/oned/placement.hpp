#pragma once

#include "model/oned/host.hpp"

namespace sliceprobe {

/// The host once oned has placed every cell of `vm`, each with its own node's memory. Empty where one does
/// not fit. oned's own test tries each cell alone, and so lets in VMs that it then cannot pin.
std::optional<OnedHost> with_vm_placed(OnedHost host, const OnedVm& vm);

/// The host once `vms` have left, sync has reserved what they held, and its nodes are open again.
OnedHost without_vms(OnedHost host, const std::vector<const OnedVm*>& vms);

}  // namespace sliceprobe

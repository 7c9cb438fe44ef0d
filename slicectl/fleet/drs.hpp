#pragma once

#include "slicectl/fleet/outlet.hpp"

namespace sliceprobe {

// OneDRS holds running VMs to their host's totals, so it plans to move every VM off a closed host. A
// disabled host fares no better, and totals that match its VMs would let a new one take the place of one
// that ends. But from 7.4 on it passes over a VM with ONEDRS_BLOCKED.

/// Sets that on the VMs of the closed ones among `hosts`, where their cluster uses OneDRS, and takes it off
/// any other VM that has it from us. It lists the VMs only when those to block have changed.
void block_drs_on_closed(const std::vector<OnedHost>& hosts, const Onehost& onehost, const Remotes& remotes,
                         Outlet& outlet);

}  // namespace sliceprobe

#pragma once

#include "slicectl/fleet/onehost.hpp"

namespace sliceprobe {

struct FleetReading {
    std::vector<OnedHost> hosts;  ///< Each with its VMs. Those that cannot be read come last.
    std::string vms_trouble;
    std::size_t pending_vms = 0;
};

/// oned lists hosts and VMs at different moments, and a VM that comes or goes in between looks like a fault.
/// So a host whose books seem wrong is read again, until it has stood still around a list of the VMs.
FleetReading read_hosts_and_vms(const Onehost& onehost);

}  // namespace sliceprobe

#pragma once

#include "model/findings/finding.hpp"
#include "slicectl/fleet/onehost.hpp"

namespace sliceprobe {

struct Reading {
    HostList pool;  ///< Each host with its VMs.
    std::optional<Finding> vms_unread;
};

/// oned lists hosts and VMs at different moments, and a VM that comes or goes in between looks like a fault.
/// So a host whose books seem wrong is read again, until it has stood still around a list of the VMs.
Reading read_hosts_and_vms(const Onehost& onehost);

}  // namespace sliceprobe

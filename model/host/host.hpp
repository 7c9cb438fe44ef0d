#pragma once

#include "model/host/applied.hpp"
#include "model/host/slice.hpp"
#include "model/host/topology.hpp"
#include "model/host/vm.hpp"

namespace sliceprobe {

/// One consistent reading of all that the report needs.
struct Host {
    Topology topology;
    Slice slice;
    Charges charges;
    std::optional<Applied> applied;
    std::vector<NodePages> held_outside;  ///< Hugepages that are shown to be in use outside the slice.
    std::vector<Vm> vms;                  ///< In the slice. The report reads them only for `headroom = auto`.
};

/// The slice's effective cpuset, less offline CPUs.
inline CpuSet allowed_cpus(const Host& host) {
    return host.slice.cpus ? host.slice.cpus->value & host.topology.online : host.topology.online;
}

}  // namespace sliceprobe

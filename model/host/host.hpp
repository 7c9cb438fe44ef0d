#pragma once

#include "model/host/slice.hpp"
#include "model/host/topology.hpp"

namespace sliceprobe {

/// One consistent reading of all that the report needs.
struct Host {
    Topology topology;
    Slice slice;
    Charges charges;
};

/// The slice's effective cpuset, less offline CPUs.
inline CpuSet allowed_cpus(const Host& host) {
    return host.slice.cpus ? host.slice.cpus->value & host.topology.online : host.topology.online;
}

}  // namespace sliceprobe

#pragma once

#include "model/host/applied.hpp"
#include "model/host/booked.hpp"
#include "model/host/group.hpp"
#include "model/host/hook.hpp"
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
    std::string applied_trouble;           ///< Why the layout's record is there and could not be read.
    std::vector<NodePages> pages_outside;  ///< Hugepages that are shown to be in use outside the slice.
    std::optional<Bytes> pages_of_qemus;   ///< Those that its VMs have mapped, if that had to be read.

    // The bare report does not read these.
    std::vector<Vm> vms;  ///< In the slice.
    Neighbourhood neighbours;
    Hook hook;
    Booked booked;
    std::optional<Bytes> unreclaimable;  ///< By the whole slice.
    std::optional<OomCounters> oom;
    bool kills_are_old = false;  ///< The fleet's probe counted the last of them over `kills_warn_for` ago.
    bool has_vm_slice = false;   ///< `machine.slice` exists. Read only where the slice is the root.
};

inline bool allows_memory(const Slice& slice, const Node& node) {
    return slice.mems ? slice.mems->value.contains(node.id) : node.memory > Bytes{};
}

/// The slice's effective cpuset, less offline CPUs.
inline CpuSet allowed_cpus(const Host& host) {
    return host.slice.cpus ? host.slice.cpus->value & host.topology.online : host.topology.online;
}

}  // namespace sliceprobe

#pragma once

#include "base/error.hpp"
#include "model/findings/domains.hpp"
#include "model/host/hardware.hpp"
#include "model/host/topology.hpp"

namespace sliceprobe {

/// A slice that is to have cores of its own.
struct CoreRequest {
    Place place;  ///< Its key is the slice's name.
    std::size_t count = 0;
    CpuSet cpus;    ///< In place of `count`.
    NodeSet nodes;  ///< Where it must lie. Empty for anywhere.
    CpuSet had;
    CpuSet tied;  ///< What runs in it needs these.
};

/// The CPUs of each request, by rules 1, 2, 3 and 7 of docs/layout.md. The first request is that of
/// `system.slice`. At least one core is left over. Throws where the requests do not fit.
std::vector<CpuSet> divide_cores(const Topology& topology, const Hardware& hardware,
                                 const std::vector<CoreRequest>& requests, const PinnedCpus& pinned);

}  // namespace sliceprobe

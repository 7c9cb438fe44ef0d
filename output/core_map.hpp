#pragma once

#include "model/capacity/capacity.hpp"
#include "model/host/hardware.hpp"
#include "model/host/surroundings.hpp"
#include "output/screen.hpp"

namespace sliceprobe {

/// Whose some CPUs are. A CPU shows the mark of the first owner that has it.
struct MapOwner {
    char mark;
    Ink ink;
    std::string legend;
    CpuSet cpus;
};

std::vector<MapOwner> owners_of(const Topology& topology, const Capacity& capacity,
                                const Surroundings& around);

/// One mark for each thread, the caches and devices of each node, and a legend.
std::string core_map(const Topology& topology, const Hardware& hardware, const std::vector<MapOwner>& owners,
                     const Palette& palette);

}  // namespace sliceprobe

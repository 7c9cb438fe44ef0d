#pragma once

#include "model/findings/surroundings.hpp"
#include "output/screen.hpp"

namespace sliceprobe {

/// One mark for each thread, saying whose it is, and a legend.
std::string core_map(const Topology& topology, const Capacity& capacity, const Surroundings& around,
                     const Palette& palette);

}  // namespace sliceprobe

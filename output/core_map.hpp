#pragma once

#include "model/facts/facts.hpp"
#include "model/host/hardware.hpp"
#include "output/screen.hpp"

namespace sliceprobe {

/// One mark for each thread, the caches and devices of each node, and a legend.
std::string core_map(const Facts& facts, const Hardware& hardware, const Palette& palette);

}  // namespace sliceprobe

#pragma once

#include "model/capacity/capacity.hpp"
#include "output/screen.hpp"

namespace sliceprobe {

/// Each step from the nodes' memory to the totals that are offered.
std::string offer_steps(const Capacity& capacity, const Offer& offer, const Palette& palette);

}  // namespace sliceprobe

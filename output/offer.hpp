#pragma once

#include "model/capacity/capacity.hpp"
#include "output/screen.hpp"

namespace sliceprobe {

/// The offer's arithmetic, with a column for the host and one for each node.
std::string offer_table(const Capacity& capacity, const Offer& offer, const Palette& palette);

/// Why the host's total is not its usual one. Empty where it is.
std::vector<std::string> why_unusual(const Offer& offer);

}  // namespace sliceprobe

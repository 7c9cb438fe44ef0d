#pragma once

#include "model/capacity/capacity.hpp"
#include "model/facts/facts.hpp"
#include "model/findings/finding.hpp"
#include "model/host/hardware.hpp"
#include "output/screen.hpp"

namespace sliceprobe {

/// The host on one screen, with the arithmetic of each total. `settings` is the file that was read, if any.
std::string explanation(const Facts& facts, const Hardware& hardware, const Findings& findings,
                        const std::string& settings, const Palette& palette);

/// The lower half of that: what OpenNebula is offered, and why.
std::string offer_text(const Host& host, const Capacity& capacity, const Palette& palette);

/// The offer's arithmetic, with a column for the host and one for each node.
std::string offer_table(const Capacity& capacity, const Offer& offer, const Palette& palette);

/// Why the host's total is not its usual one. Empty where it is.
std::vector<std::string> why_unusual(const Offer& offer);

}  // namespace sliceprobe

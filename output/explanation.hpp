#pragma once

#include "model/findings/facts.hpp"
#include "model/host/hardware.hpp"
#include "output/screen.hpp"

namespace sliceprobe {

/// The host on one screen, with the arithmetic of each total. `settings` is the file that was read, if any.
std::string explanation(const Facts& facts, const Hardware& hardware, const Findings& findings,
                        const std::string& settings, const Palette& palette);

/// The lower half of that: what OpenNebula is offered, and why.
std::string offer_text(const Host& host, const Capacity& capacity, const Palette& palette);

}  // namespace sliceprobe

#pragma once

#include "model/findings/surroundings.hpp"
#include "output/screen.hpp"

namespace sliceprobe {

/// The host on one screen, with the arithmetic of each total.
std::string explanation(const Host& host, const Capacity& capacity, const Surroundings& around,
                        const Findings& findings, const Palette& palette);

}  // namespace sliceprobe

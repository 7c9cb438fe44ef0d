#pragma once

#include "model/finding.hpp"
#include "output/screen.hpp"

namespace sliceprobe {

std::string as_text(const Findings& findings, const Palette& palette);

}  // namespace sliceprobe

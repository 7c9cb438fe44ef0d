#pragma once

#include "model/findings/finding.hpp"
#include "output/screen.hpp"

namespace sliceprobe {

std::string as_text(const Findings& findings, const Palette& palette);

}  // namespace sliceprobe

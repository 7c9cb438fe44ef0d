#pragma once

#include "model/findings/finding.hpp"
#include "output/screen.hpp"

namespace sliceprobe {

/// `warning: split-core`, with no line end.
std::string heading_of(const Finding& finding, const Palette& palette);

std::string as_text(const Findings& findings, const Palette& palette);

}  // namespace sliceprobe

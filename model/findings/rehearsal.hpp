#pragma once

#include "model/findings/facts.hpp"

namespace sliceprobe {

/// The facts as they would be after an adjustment. None where it would not take effect, or not last.
std::optional<Facts> rehearse(Facts facts, const Adjustment& adjustment);

/// Whether a change takes from a VM what it is pinned to or was promised, or from the kernel its reserve.
bool does_harm(const Facts& before, const Facts& after);

}  // namespace sliceprobe

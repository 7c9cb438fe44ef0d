#pragma once

#include "model/findings/facts.hpp"

namespace sliceprobe {

/// The facts as they would be after an adjustment. None where it would not take effect, or not last.
std::optional<Facts> rehearse(Facts facts, const Adjustment& adjustment);

}  // namespace sliceprobe

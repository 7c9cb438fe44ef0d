#pragma once

#include <functional>

#include "parsers/exclusive/claim.hpp"

namespace sliceprobe {

std::string claim_text(const Claim& claim);

/// Claims for this process what `choose` makes of the cores that are taken, and marks the process. It
/// creates the folder, and deletes claims that have lapsed.
Claim make_claim(const std::string& folder, const std::function<Claim(const CpuSet& taken)>& choose);

}  // namespace sliceprobe

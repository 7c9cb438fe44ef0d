#pragma once

#include "model/findings/facts.hpp"

namespace sliceprobe {

using Proposal = std::vector<Adjustment>;

/// The changes that might clear a finding, the likeliest intent first. None takes a CPU from a slice other
/// than the VMs' and the host's own.
std::vector<Proposal> proposals_for(const Finding& finding, const Facts& facts);

}  // namespace sliceprobe

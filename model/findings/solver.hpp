#pragma once

#include "model/findings/facts.hpp"

namespace sliceprobe {

/// Works out the remedies of a host as one change. Each proposal is tried on a copy of the facts, and kept
/// only if `rules` then find less, find nothing new, and no VM or slice has lost what it needs. Findings
/// that touch one setting all name its final value, so the remedies can be pasted in any order.
void add_remedies(Findings& findings, const Facts& facts, Findings (*rules)(const Facts&));

}  // namespace sliceprobe

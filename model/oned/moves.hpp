#pragma once

#include "model/findings/finding.hpp"
#include "model/oned/host.hpp"

namespace sliceprobe {

// Only an undeploy gives any VM new pins and keeps the books true. A migration, and so `onevm resched`, skips
// the test of whether the VM fits, and frees the wrong pins of one that is powered off. A resize levels
// uneven cells.

/// Marks a finding as one that new pins for `vm` would clear.
Finding needing_new_pins(std::int64_t vm, Finding finding);

/// Gives each such finding its cure. That is a remedy only where pasting it stops no VM that may have nowhere
/// to go. Otherwise it is a choice, and the administrator says where the VM goes.
void add_cures_with_new_pins(const OnedHost& host, Findings& found);

}  // namespace sliceprobe

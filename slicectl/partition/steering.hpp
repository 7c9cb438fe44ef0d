#pragma once

#include "model/partition/plan.hpp"
#include "slicectl/change/journal.hpp"

namespace sliceprobe {

/// Where a plan wants the interrupts, the workqueues and the kernel's threads, with irqbalance's file.
/// Empty for a plan that leaves them. `facts` are the host's as it is now.
State steering_for(Plan& plan, const Facts& facts, const Machine& machine, const Journal& journal);

}  // namespace sliceprobe

#pragma once

#include "model/partition/plan.hpp"
#include "slicectl/change/change.hpp"
#include "slicectl/change/journal.hpp"

namespace sliceprobe {

/// Where a plan wants the interrupts and the workqueues. Empty for one that leaves them.
struct Steering {
    State state;
    std::optional<BalancerChange::Bans> bans;
};

Steering steering_for(const Plan& plan, const Machine& machine, const Journal& journal);

}  // namespace sliceprobe

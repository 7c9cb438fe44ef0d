#pragma once

#include "model/partition/plan.hpp"
#include "slicectl/partition/host_state.hpp"

namespace sliceprobe {

/// The interrupts' and workqueues' settings that are not yet as the plan needs them.
struct Steering {
    std::map<std::string, std::string> writes;
    std::vector<std::string> device_interrupts;  ///< The numbers of those that go to a slice `near`.
};

Steering steering_for(const Plan& plan, const Found& found);

/// Makes the writes, and tells a running irqbalance. Says what could not be moved, and returns how much was.
std::size_t steer(const Plan& plan, const Steering& steering);

/// Has a running irqbalance use every CPU again.
void release_irqbalance();

}  // namespace sliceprobe

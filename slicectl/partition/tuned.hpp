#pragma once

#include "slicectl/change/machine.hpp"

namespace sliceprobe {

/// tuned's unit is up before tuned has applied its profile, which can rewrite the pools, the workqueues and
/// the interrupts. So this waits until a running tuned has been idle for some seconds, or for two minutes.
void wait_for_tuned(const Machine& machine);

}  // namespace sliceprobe

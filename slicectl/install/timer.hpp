#pragma once

#include "slicectl/change/execute.hpp"
#include "slicectl/install/payload.hpp"

namespace sliceprobe {

// The timer that guards oned. Outside the package, it runs a copy of slicectl in /usr/local.

Work work_to_start_timer(const Machine& machine, const Payload& payload, const std::string& remotes);
/// `is_loaded` is whether systemd knows the timer.
Work work_to_remove_timer(const Machine& machine, bool is_loaded);

constexpr const char* timer_unit = "sliceprobe-sync.timer";

}  // namespace sliceprobe

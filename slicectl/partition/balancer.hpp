#pragma once

#include "slicectl/change/machine.hpp"

namespace sliceprobe {

/// What irqbalance goes by without a layout.
struct BalancerSettings {
    CpuSet banned;
    std::string arguments;
};

/// From its unit and the environment files that this names, which tuned writes too.
BalancerSettings read_balancer_settings(const Machine& machine);

}  // namespace sliceprobe

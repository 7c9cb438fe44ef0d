#pragma once

#include "slicectl/change/execute.hpp"
#include "slicectl/fleet/canary.hpp"
#include "slicectl/install/payload.hpp"

namespace sliceprobe {

// What is to change in a remotes tree, whose top is the machine's root. The tree is safe to copy to the
// hosts after each step.

/// What an installation holds beyond the payload.
struct Installation {
    std::string settings;
    Canary canary;
    std::string leaving;  ///< The ids of the hosts that have yet to lose the probe, with commas between.
};

Work work_to_install(const Machine& tree, const Payload& payload, const Installation& installation);
/// Settings that the administrator has edited stay.
Work work_to_uninstall(const Machine& tree, const Payload& payload);

/// Those of `Installation::leaving`, as a run that did not finish has left them.
std::vector<std::string> leaving_hosts(const Machine& tree);
bool has_shims(const Machine& tree);

}  // namespace sliceprobe

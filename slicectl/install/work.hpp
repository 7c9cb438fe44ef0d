#pragma once

#include "slicectl/change/execute.hpp"
#include "slicectl/fleet/fleet_settings.hpp"

namespace sliceprobe {

/// All that the installer brings. It is read first, since the tree's owner may not be able to.
struct Payload {
    std::string folder;                           ///< `packaging`.
    std::string slicectl;                         ///< The path of this program.
    std::map<std::string, std::string> programs;  ///< For `im/sliceprobe`, by name.
    std::string shim;
    std::string settings;

    /// `folder` is found beside this program if it is empty.
    static Payload read(std::string folder);
};

// What is to change in a remotes tree, whose top is the machine's root. The tree is safe to copy to the
// hosts after each step.

Work work_to_install(const Machine& tree, const Payload& payload, const std::string& settings,
                     const Canary& canary);
/// Settings that the administrator has edited stay.
Work work_to_uninstall(const Machine& tree, const Payload& payload);

bool has_shims(const Machine& tree);

// The timer that guards oned. Outside the package, it runs a copy of slicectl in /usr/local.

Work work_to_start_timer(const Machine& machine, const Payload& payload, const std::string& remotes);
/// `is_loaded` is whether systemd knows the timer.
Work work_to_remove_timer(const Machine& machine, bool is_loaded);

constexpr const char* timer_unit = "sliceprobe-sync.timer";

}  // namespace sliceprobe

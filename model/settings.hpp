#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "model/capacity/capacity.hpp"

namespace sliceprobe {

/// A host's policy, which holds for every command. `parsers/settings/keys.cpp` fills it.
struct Settings {
    std::string slice{default_vm_slice};
    std::string root = "/";
    std::string host;
    bool host_is_guessed = false;  ///< It is the machine's own name, which OpenNebula may not use.
    std::string file;              ///< The settings file that was read, if any.
    std::string fault;             ///< A mistake in that file, which only the hook goes on past.
    Policy policy;
    std::chrono::milliseconds interval{500};
    std::optional<bool> overcommit;  ///< Without it, the hook leaves the sum of OpenNebula's VMs to oned.
    bool debug = false;
    std::vector<std::string> ignore;  ///< Names of findings.
};

}  // namespace sliceprobe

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
    Policy policy;
    std::chrono::milliseconds interval{500};
    bool overcommit = false;
    bool debug = false;
    std::vector<std::string> ignore;  ///< Names of findings.
};

}  // namespace sliceprobe

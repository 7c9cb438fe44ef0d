#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "model/capacity/capacity.hpp"

namespace sliceprobe {

enum class Section { system, monitor };
enum class Format { one, json, xml, prometheus, nagios };

/// What the defaults, the settings file and the command line add up to. `parsers/settings/keys.cpp` fills it.
struct Settings {
    std::string slice{default_vm_slice};
    std::string root = "/";
    std::string host;
    bool host_is_guessed = false;      ///< It is the machine's own name, which OpenNebula may not use.
    std::string file;                  ///< The settings file that was read, if any.
    std::vector<std::string> retired;  ///< What to say of its lines that no longer have an effect.
    Policy policy;
    Section section = Section::system;
    Format format = Format::one;  ///< `one` is each command's own plain text.
    std::chrono::milliseconds interval{500};
    std::string against;
    bool offer = false;  ///< `probe/options.cpp` turns it into headroom.
    bool overcommit = false;
    std::string starts;
    bool names = false;
    std::vector<std::string> ignore;  ///< Names of findings.
};

}  // namespace sliceprobe

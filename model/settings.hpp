#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "model/capacity/capacity.hpp"

namespace sliceprobe {

enum class Section { system, monitor };
enum class Format { one, json, xml, prometheus, nagios };

/// Beside the stock probes, oned keeps the first of each host attribute and `CORE`, but the last of each
/// `MEMORY_NODE` and `HUGEPAGE`. So the system section can be printed in two parts, to stand around theirs.
enum class Part { all, first, last };

/// What the defaults, the settings file and the command line add up to. `parsers/settings/keys.cpp` fills it.
struct Settings {
    std::string slice{default_vm_slice};
    std::string root = "/";
    std::string host;
    bool host_is_guessed = false;  ///< It is the machine's own name, which OpenNebula may not use.
    std::string file;              ///< The settings file that was read, if any.
    Policy policy;
    Section section = Section::system;
    Format format = Format::one;  ///< `one` is each command's own plain text.
    Part part = Part::all;
    std::chrono::milliseconds interval{500};
    std::string state;
    // Longer than the 600 s between two reports, so that one lost report cannot cut the wait short.
    std::chrono::seconds hold{900};
    std::string against;
    bool offer = false;  ///< `probe/options.cpp` turns it into headroom.
    bool overcommit = false;
    std::string starts;
    bool names = false;
    std::vector<std::string> ignore;  ///< Names of findings.
};

}  // namespace sliceprobe

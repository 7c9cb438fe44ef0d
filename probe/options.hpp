#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "model/capacity/capacity.hpp"
#include "output/template.hpp"

namespace sliceprobe {

enum class Command { report, explain, check, record, help, version };
enum class Section { system, monitor };
enum class Format { one, json, xml, prometheus };

struct Options {
    Command command = Command::report;
    std::string slice{default_vm_slice};
    std::string root = "/";
    std::string host;
    Policy policy;
    Section section = Section::system;
    Format format = Format::one;
    Part part = Part::all;
    std::chrono::milliseconds interval{500};
    std::string state;
    // Longer than the 600 s between two reports, so that one lost report cannot cut the wait short.
    std::chrono::seconds hold{900};
    std::string against;
};

/// The defaults, then the settings file, then the command line.
Options parse_options(const std::vector<std::string>& arguments);

std::string help_text();

}  // namespace sliceprobe

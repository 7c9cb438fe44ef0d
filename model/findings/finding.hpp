#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/host/slice.hpp"

namespace sliceprobe {

enum class Severity { note, warning, error };

struct Finding {
    std::string_view name;  ///< Stable: scripts match on it.
    Severity severity = Severity::warning;
    std::string evidence;
    std::string consequence;
    std::string remedy = {};  ///< A shell command, where one exists.
};

using Findings = std::vector<Finding>;

std::string_view name_of(Severity severity);

/// Whether any finding is more than a note.
bool any_warning(const Findings& findings);

/// `CGROUP_STATUS`: `ok`, or `warning: ` and each finding that is more than a note.
std::string status_of(const Findings& findings);

/// The command that turns `knob` to `value`. Empty where there is none that is safe to show and paste.
std::string command_to_set(const Knob& knob, std::string_view value);

}  // namespace sliceprobe

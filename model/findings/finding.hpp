#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/findings/remedy.hpp"

namespace sliceprobe {

enum class Severity { note, warning, error };

struct Finding {
    std::string_view name;  ///< Stable: scripts match on it.
    Severity severity = Severity::warning;
    std::string evidence;
    std::string consequence;
    Remedy remedy = {};
    std::vector<std::string> choices = {};  ///< In place of a remedy, where the intent is unclear.
    std::string subject = {};               ///< Tells findings of one name apart, such as by a slice's name.
    bool ignored = false;                   ///< The administrator has accepted it.

    /// Whether it counts for the status, the exit code and alerts.
    bool counts() const { return severity != Severity::note && !ignored; }
};

using Findings = std::vector<Finding>;

std::string_view name_of(Severity severity);

/// Whether any finding counts.
bool any_warning(const Findings& findings);

void mark_ignored(Findings& findings, const std::vector<std::string>& names);

/// `CGROUP_STATUS`: `ok`, or `warning: ` and each finding that counts.
std::string status_of(const Findings& findings);

}  // namespace sliceprobe

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/findings/remedy.hpp"

namespace sliceprobe {

enum class Severity { note, warning, error };

struct Finding {
    std::string evidence;
    std::string consequence;
    Remedy remedy = {};
    std::vector<std::string> choices = {};  ///< In place of a remedy, where the intent is unclear.
    std::string subject = {};               ///< Tells findings of one name apart, such as by a slice's name.

    // These come from its rule's row in `table.cpp`.
    std::string_view name = {};
    Severity severity = Severity::warning;

    bool ignored = false;  ///< The administrator has accepted it.

    /// Whether it counts for the status, the exit code and alerts.
    bool counts() const { return severity != Severity::note && !ignored; }
};

using Findings = std::vector<Finding>;

/// Where a rule puts what it finds.
class Found {
public:
    Found(std::string_view name, Severity severity, Findings& all)
        : name_(name), severity_(severity), all_(all) {}

    std::string_view name() const { return name_; }
    void add(Finding finding) { add(severity_, std::move(finding)); }
    /// For a case that is more or less grave than the rule's usual one.
    void add(Severity severity, Finding finding) {
        finding.name = name_;
        finding.severity = severity;
        all_.push_back(std::move(finding));
    }

private:
    std::string_view name_;
    Severity severity_;
    Findings& all_;
};

std::string_view name_of(Severity severity);

/// Whether any finding counts.
bool any_warning(const Findings& findings);

void mark_ignored(Findings& findings, const std::vector<std::string>& names);

/// `CGROUP_STATUS`: `ok`, or `warning: ` and each finding that counts.
std::string status_of(const Findings& findings);

}  // namespace sliceprobe

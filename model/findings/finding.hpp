#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/host/slice.hpp"

namespace sliceprobe {

/// One setting of one cgroup, and the value that it should have.
struct Adjustment {
    Knob knob;
    std::string value;

    /// Empty where there is no command that is safe to show and paste.
    std::string command() const;
    bool operator==(const Adjustment&) const = default;
};

/// What clears a finding: settings to adjust, or else a command that is not about a setting.
struct Remedy {
    std::vector<Adjustment> adjustments;
    std::string other_command;

    Remedy() = default;
    Remedy(const char* command) : other_command(command) {}
    Remedy(std::string command) : other_command(std::move(command)) {}
    explicit Remedy(std::vector<Adjustment> all) : adjustments(std::move(all)) {}

    bool empty() const { return adjustments.empty() && other_command.empty(); }
    /// One line for a shell, which stops at the first step that fails.
    std::string command() const;
    bool operator==(const Remedy&) const = default;
};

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

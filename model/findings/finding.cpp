#include "model/findings/finding.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>
#include "base/quoting.hpp"

namespace sliceprobe {

std::string Adjustment::command() const {
    if (!knob.unit.empty()) {
        return fmt::format("systemctl set-property {} {}", shell_word(knob.unit),
                           shell_word(fmt::format("{}={}", knob.property, value)));
    }
    if (knob.file.empty() || printable(knob.file) != knob.file) return {};
    return fmt::format("echo {} > {}", shell_word(value), shell_word(knob.file));
}

std::string Remedy::command() const {
    std::vector<std::string> steps;
    steps.reserve(adjustments.size() + 1);
    for (const auto& adjustment : adjustments) steps.push_back(adjustment.command());
    if (!other_command.empty()) steps.push_back(other_command);
    return fmt::to_string(fmt::join(steps, " && "));
}

std::string_view name_of(Severity severity) {
    if (severity == Severity::note) return "note";
    return severity == Severity::warning ? "warning" : "error";
}

bool any_warning(const Findings& findings) {
    return std::ranges::any_of(findings, &Finding::counts);
}

void mark_ignored(Findings& findings, const std::vector<std::string>& names) {
    for (auto& finding : findings) finding.ignored = std::ranges::count(names, finding.name) != 0;
}

std::string status_of(const Findings& findings) {
    std::string status;
    for (const auto& finding : findings) {
        if (!finding.counts()) continue;
        status +=
            fmt::format("{}{}: {}", status.empty() ? "warning: " : "; ", finding.name, finding.evidence);
    }
    return status.empty() ? "ok" : status;
}

}  // namespace sliceprobe

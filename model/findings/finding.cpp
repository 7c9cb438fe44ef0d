#include "model/findings/finding.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/quoting.hpp"

namespace sliceprobe {

std::string_view name_of(Severity severity) {
    if (severity == Severity::note) return "note";
    return severity == Severity::warning ? "warning" : "error";
}

bool any_warning(const Findings& findings) {
    return std::ranges::any_of(findings, [](const Finding& f) { return f.severity != Severity::note; });
}

std::string status_of(const Findings& findings) {
    std::string status;
    for (const auto& finding : findings) {
        if (finding.severity == Severity::note) continue;
        status +=
            fmt::format("{}{}: {}", status.empty() ? "warning: " : "; ", finding.name, finding.evidence);
    }
    return status.empty() ? "ok" : status;
}

std::string command_to_set(const Knob& knob, std::string_view value) {
    if (!knob.unit.empty()) {
        return fmt::format("systemctl set-property {} {}", shell_word(knob.unit),
                           shell_word(fmt::format("{}={}", knob.property, value)));
    }
    if (knob.file.empty() || printable(knob.file) != knob.file) return {};
    return fmt::format("echo {} > {}", shell_word(value), shell_word(knob.file));
}

}  // namespace sliceprobe

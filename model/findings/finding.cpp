#include "model/findings/finding.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sliceprobe {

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

#include "output/nagios.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/quoting.hpp"

namespace sliceprobe {
namespace {

// A bar would start the performance data.
std::string plugin_text(std::string_view text) {
    std::string safe;
    for (const char c : printable(text)) safe += c == '|' ? "\\x7c" : std::string(1, c);
    return safe;
}

// Each name once, with its number where there are several: `split-core, shared-cpus (2)`.
std::string counted_names(const Findings& findings) {
    std::vector<std::pair<std::string_view, std::size_t>> counts;
    for (const Severity severity : {Severity::error, Severity::warning}) {
        for (const auto& finding : findings) {
            if (!finding.counts() || finding.severity != severity) continue;
            auto known = std::ranges::find(counts, finding.name, &decltype(counts)::value_type::first);
            if (known == counts.end()) known = counts.emplace(known, finding.name, 0);
            ++known->second;
        }
    }
    std::vector<std::string> names;
    names.reserve(counts.size());
    for (const auto& [name, count] : counts) {
        names.push_back(count == 1 ? std::string(name) : fmt::format("{} ({})", name, count));
    }
    return names.empty() ? "no warnings" : fmt::to_string(fmt::join(names, ", "));
}

}  // namespace

NagiosResult as_nagios(std::string_view subject, const Findings& findings,
                       const std::vector<NagiosFigure>& figures) {
    const auto count = [&](Severity severity) {
        return std::ranges::count_if(findings,
                                     [&](const Finding& f) { return !f.ignored && f.severity == severity; });
    };
    const auto errors = count(Severity::error);
    const auto warnings = count(Severity::warning);
    constexpr std::array states{"OK", "WARNING", "CRITICAL"};
    const int state = errors > 0 ? 2 : static_cast<int>(warnings > 0);
    std::string line =
        fmt::format("SLICEPROBE {} - {}: {} | errors={};;0;0 warnings={};0;;0 notes={};;;0 ignored={};;;0",
                    states.at(state), plugin_text(subject), counted_names(findings), errors, warnings,
                    count(Severity::note), std::ranges::count_if(findings, &Finding::ignored));
    for (const auto& [label, value, unit] : figures) line += fmt::format(" {}={}{};;;0", label, value, unit);
    return {line + '\n', state};
}

}  // namespace sliceprobe

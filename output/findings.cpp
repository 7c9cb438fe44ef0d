#include "output/findings.hpp"

#include <fmt/format.h>

namespace sliceprobe {

std::string heading_of(const Finding& finding, const Palette& palette) {
    Ink ink = finding.severity == Severity::error ? Ink::red : Ink::yellow;
    if (!finding.counts()) ink = Ink::cyan;
    return fmt::format("{}: {}", palette(ink, finding.ignored ? "ignored" : name_of(finding.severity)),
                       palette(Ink::bold, finding.name));
}

std::string as_text(const Findings& findings, const Palette& palette) {
    std::string text;
    for (const auto& finding : findings) {
        if (!text.empty()) text += '\n';
        text += heading_of(finding, palette) + '\n';
        text += folded("  evidence:    ", finding.evidence);
        text += folded("  consequence: ", finding.consequence);
        // On one line, to be pasted.
        if (!finding.remedy.empty()) text += fmt::format("  remedy:      {}\n", finding.remedy.command());
        for (const auto& choice : finding.choices) text += folded("  choice:      ", choice);
    }
    return text.empty() ? "ok: no findings\n" : text;
}

}  // namespace sliceprobe

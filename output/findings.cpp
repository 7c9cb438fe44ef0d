#include "output/findings.hpp"

#include <fmt/format.h>

#include <array>

namespace sliceprobe {

std::string as_text(const Findings& findings, const Palette& palette) {
    constexpr std::array inks{Ink::cyan, Ink::yellow, Ink::red};
    std::string text;
    for (const auto& finding : findings) {
        if (!text.empty()) text += '\n';
        const Ink ink = inks.at(static_cast<std::size_t>(finding.severity));
        text += fmt::format("{}: {}\n", palette(ink, name_of(finding.severity)),
                            palette(Ink::bold, finding.name));
        text += folded("  evidence:    ", finding.evidence);
        text += folded("  consequence: ", finding.consequence);
        // On one line, to be pasted.
        if (!finding.remedy.empty()) text += fmt::format("  remedy:      {}\n", finding.remedy);
    }
    return text.empty() ? "ok: no findings\n" : text;
}

}  // namespace sliceprobe

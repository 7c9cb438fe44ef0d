#include "output/screen.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>

#include "base/quoting.hpp"

namespace sliceprobe {
namespace {

std::size_t fold_point(std::string_view text, std::size_t room) {
    if (text.size() <= room) return text.size();
    if (const auto space = text.rfind(' ', room); space != std::string_view::npos && space > 0) return space;
    if (const auto mark = text.find_last_of(",/", room - 1); mark != std::string_view::npos) return mark + 1;
    while ((static_cast<unsigned char>(text[room]) & 0xc0) == 0x80) --room;  // Not inside a character.
    return room;
}

}  // namespace

Palette Palette::for_standard_output() {
    const char* no_color = std::getenv("NO_COLOR");
    const char* terminal = std::getenv("TERM");
    return {::isatty(STDOUT_FILENO) == 1 && (no_color == nullptr || *no_color == '\0') &&
            (terminal == nullptr || std::string_view(terminal) != "dumb")};
}

std::string Palette::operator()(Ink ink, std::string_view text) const {
    return enabled ? fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(ink), text) : std::string(text);
}

std::string bar(std::uint64_t part, std::uint64_t whole, const Palette& palette) {
    constexpr std::uint64_t cells = 10;
    const std::uint64_t filled =
        part >= whole ? cells : (part / 1024 * cells) / std::max<std::uint64_t>(whole / 1024, 1);
    return '[' + palette(filled >= cells - 1 ? Ink::red : Ink::green, std::string(filled, '#')) +
           std::string(cells - filled, '.') + ']';
}

std::string folded(std::string_view label, std::string_view text) {
    const std::string safe = printable(text);
    const std::size_t indent = std::min(label.size(), screen_width / 2);
    std::string lines(label);
    for (std::string_view rest = safe;;) {
        const auto cut = fold_point(rest, screen_width - indent);
        lines.append(rest.substr(0, cut)).push_back('\n');
        rest.remove_prefix(std::min(rest.find_first_not_of(' ', cut), rest.size()));
        if (rest.empty()) return lines;
        lines.append(indent, ' ');
    }
}

}  // namespace sliceprobe

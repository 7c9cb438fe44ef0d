#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sliceprobe {

constexpr std::size_t screen_width = 80;

enum class Ink { bold = 1, red = 31, green = 32, yellow = 33, cyan = 36 };

/// Colours text, or leaves it plain.
struct Palette {
    bool enabled = false;

    /// Colour on a terminal, unless `NO_COLOR` or `TERM=dumb` forbids it.
    static Palette for_standard_output();
    std::string operator()(Ink ink, std::string_view text) const;
};

/// Ten cells, filled in the proportion of `part` to `whole`, and red from nine tenths on.
std::string bar(std::uint64_t part, std::uint64_t whole, const Palette& palette);

/// `label`, then `text` made printable and folded under itself, after spaces, commas or slashes.
std::string folded(std::string_view label, std::string_view text);

}  // namespace sliceprobe

#pragma once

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

/// `label`, then `text` made printable and folded under itself, after spaces, commas or slashes.
std::string folded(std::string_view label, std::string_view text);

}  // namespace sliceprobe

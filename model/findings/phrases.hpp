#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.hpp"

namespace sliceprobe {

/// The first few of `items`, and how many more there are.
template <class Text>
std::string first_few(const std::vector<Text>& items, std::string_view separator = ", ",
                      std::size_t most = 8) {
    const auto shown = std::min(items.size(), most);
    return fmt::format("{}{}", fmt::join(std::span(items).first(shown), separator),
                       shown == items.size() ? "" : fmt::format(" and {} more", items.size() - shown));
}

inline std::string limit_text(std::optional<Bytes> size) {
    return size ? human(*size) : "no limit";
}

}  // namespace sliceprobe

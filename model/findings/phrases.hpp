#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <span>
#include <string>
#include <vector>

namespace sliceprobe {

/// The first few of `items`, and how many more there are.
inline std::string first_few(const std::vector<std::string>& items, std::string_view separator = ", ") {
    const auto shown = std::min<std::size_t>(items.size(), 8);
    return fmt::format("{}{}", fmt::join(std::span(items).first(shown), separator),
                       shown == items.size() ? "" : fmt::format(" and {} more", items.size() - shown));
}

}  // namespace sliceprobe

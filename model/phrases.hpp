#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <chrono>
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

/// `40 s`, `12 min` or `26 h`.
inline std::string duration_text(std::chrono::seconds time) {
    if (time.count() < 120) return fmt::format("{} s", time.count());
    return time.count() < 7200 ? fmt::format("{} min", time.count() / 60)
                               : fmt::format("{} h", time.count() / 3600);
}

}  // namespace sliceprobe

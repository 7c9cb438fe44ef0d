#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <utility>

namespace sliceprobe {

/// Texts by path, in twelve bytes for each beyond its own. A recording can have millions of short ones.
class PathIndex {
public:
    using Entry = std::pair<std::string_view, std::string_view>;

    void reserve(std::size_t bytes) { bytes_.reserve(bytes); }
    void add(std::string_view path, std::string_view text);
    /// After the last `add`. Of two entries for one path, one with a text wins, and then the later.
    void sort();

    /// The first entry whose path is not before `path`.
    std::optional<Entry> first_from(std::string_view path) const;

private:
    struct Slot {
        std::uint32_t start;
        std::uint32_t path_size;
        std::uint32_t text_size;
    };

    std::string_view path_of(const Slot& slot) const { return {&bytes_[slot.start], slot.path_size}; }

    std::string bytes_;
    std::deque<Slot> slots_;
};

}  // namespace sliceprobe

#include "parsers/source/path_index.hpp"

#include <algorithm>
#include <tuple>

namespace sliceprobe {

void PathIndex::add(std::string_view path, std::string_view text) {
    slots_.push_back({static_cast<std::uint32_t>(bytes_.size()), static_cast<std::uint32_t>(path.size()),
                      static_cast<std::uint32_t>(text.size())});
    bytes_.append(path).append(text);
}

void PathIndex::sort() {
    std::sort(slots_.begin(), slots_.end(), [&](const Slot& a, const Slot& b) {
        const int order = path_of(a).compare(path_of(b));
        return order != 0 ? order < 0
                          : std::pair(a.text_size != 0, a.start) > std::pair(b.text_size != 0, b.start);
    });
}

std::optional<PathIndex::Entry> PathIndex::first_from(std::string_view path) const {
    const auto slot = std::partition_point(slots_.begin(), slots_.end(),
                                           [&](const Slot& each) { return path_of(each) < path; });
    if (slot == slots_.end()) return std::nullopt;
    return Entry{path_of(*slot),
                 std::string_view(bytes_).substr(slot->start + slot->path_size, slot->text_size)};
}

}  // namespace sliceprobe

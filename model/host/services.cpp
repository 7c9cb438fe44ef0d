#include "model/host/services.hpp"

namespace sliceprobe {

bool covers_unit(std::string_view entry, std::string_view unit) {
    const auto dot = entry.rfind('.');
    if (dot == std::string_view::npos || !unit.ends_with(entry.substr(dot))) return false;
    const auto stem = entry.substr(0, dot);
    if (stem.ends_with('*')) return unit.starts_with(stem.substr(0, stem.size() - 1));
    return stem.ends_with('@') ? unit.starts_with(stem) : unit == entry;
}

}  // namespace sliceprobe

#include "base/id_set.hpp"

namespace sliceprobe {

std::string range_list(std::span<const unsigned> ids) {
    std::string text;
    for (std::size_t first = 0; first < ids.size();) {
        std::size_t last = first;
        while (last + 1 < ids.size() && ids[last + 1] == ids[last] + 1) ++last;
        if (first != 0) text += ',';
        text += std::to_string(ids[first]);
        if (last != first) text.append("-").append(std::to_string(ids[last]));
        first = last + 1;
    }
    return text;
}

std::string comma_list(std::span<const unsigned> ids) {
    std::string text;
    for (const unsigned id : ids) {
        if (!text.empty()) text += ',';
        text += std::to_string(id);
    }
    return text;
}

}  // namespace sliceprobe

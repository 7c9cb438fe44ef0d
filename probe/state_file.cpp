#include "probe/state_file.hpp"

#include <fmt/format.h>

#include "base/replace_file.hpp"

namespace sliceprobe {

void write_holds(const std::string& path, const Holds& holds) {
    std::string text;
    for (const auto& [node, since] : holds) {
        text += since ? fmt::format("node {} freed {}\n", node, since->time_since_epoch().count())
                      : fmt::format("node {} reserved\n", node);
    }
    replace_file(path, text, 0600);
}

}  // namespace sliceprobe

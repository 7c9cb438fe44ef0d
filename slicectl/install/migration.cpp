#include "slicectl/install/migration.hpp"

#include <vector>

#include "base/text.hpp"

namespace sliceprobe {

std::string without_shipped_state(std::string_view settings) {
    std::vector<std::string_view> kept;
    bool in_section = false;
    while (!settings.empty()) {
        const auto before = settings;
        const auto line = trim(take_line(settings));
        in_section = in_section || line.starts_with('[');
        if (in_section || line != "state = /var/tmp/sliceprobe.state") {
            kept.push_back(before.substr(0, before.size() - settings.size()));
            continue;
        }
        for (const char* comment :
             {"# Not below /var/tmp/one, which onehost sync empties.",
              "# Keeps a slice that grows onto a wholly reserved node from aborting oned."}) {
            if (!kept.empty() && trim(kept.back()) == comment) kept.pop_back();
        }
    }
    std::string text;
    for (const auto line : kept) text += line;
    return text;
}

}  // namespace sliceprobe

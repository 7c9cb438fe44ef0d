#include "slicectl/fleet/canary.hpp"

#include <algorithm>

#include "base/file.hpp"
#include "parsers/settings/host_pattern.hpp"

namespace sliceprobe {

Canary Canary::read(const Remotes& remotes) {
    const auto file = read_if_present(remotes.canary(), mebibyte);
    return file ? Canary{typed_words(file->text)} : Canary{};
}

bool Canary::includes(const std::string& host) const {
    return !patterns || std::ranges::any_of(*patterns, [&](const std::string& pattern) {
        return host_matches(pattern, host);
    });
}

}  // namespace sliceprobe

#include "slicectl/fleet/canary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/file.hpp"
#include "parsers/settings/host_pattern.hpp"

namespace sliceprobe {

Canary Canary::read(const Remotes& remotes) {
    return read_file(remotes.canary());
}

Canary Canary::read_file(const std::string& path) {
    const auto file = read_if_present(path, mebibyte);
    return file ? Canary{typed_words(file->text)} : Canary{};
}

std::string Canary::text() const {
    return patterns ? fmt::format("{}\n", fmt::join(*patterns, "\n")) : "";
}

bool Canary::includes(const std::string& host) const {
    return !patterns || std::ranges::any_of(*patterns, [&](const std::string& pattern) {
        return host_matches(pattern, host);
    });
}

}  // namespace sliceprobe

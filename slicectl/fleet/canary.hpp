#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/oned/remotes.hpp"

namespace sliceprobe {

/// The hosts on which the probe is turned on.
struct Canary {
    std::optional<std::vector<std::string>> patterns;  ///< In lower case. None means every host.

    static Canary read(const Remotes& remotes);
    static Canary read_file(const std::string& path);
    /// The content of its file, which only a canary with patterns has.
    std::string text() const;
    bool includes(const std::string& host) const;
};

}  // namespace sliceprobe

#pragma once

#include <chrono>

#include "parsers/opennebula/onehost.hpp"

namespace sliceprobe {

/// OpenNebula, through the `onehost` command and so with its caller's credentials.
struct Onehost {
    std::chrono::milliseconds timeout;

    HostList list() const;
    /// Merges `attributes` into the host's template. Any update makes oned apply `ISOLCPUS`.
    void update(const OnedHost& host, std::string_view attributes) const;
};

}  // namespace sliceprobe

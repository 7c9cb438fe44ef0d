#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace sliceprobe {

/// One front-end of a zone in high availability.
struct OnedServer {
    std::uint64_t id = 0;
    std::string name;
    std::string settings;  ///< The digest that its timer has announced. Empty if none has.

    /// Where the zone's template holds that digest.
    static std::string attribute(std::uint64_t id) { return "SLICEPROBE_SERVER_" + std::to_string(id); }
};

struct OnedZone {
    std::uint64_t id = 0;
    std::vector<OnedServer> servers;
};

}  // namespace sliceprobe

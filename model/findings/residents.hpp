#pragma once

#include "model/facts/facts.hpp"

namespace sliceprobe {

/// A running service that a layout lists, and that has not been restarted since.
struct WaitingService {
    CgroupPath cgroup;  ///< Where it still is.
    std::string home;   ///< Where the layout wants it.

    const std::string& unit() const { return cgroup.parts().back(); }
    const std::string& slice() const { return cgroup.parts().front(); }
};

std::vector<WaitingService> services_that_wait(const Facts& facts);

}  // namespace sliceprobe

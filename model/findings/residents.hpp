#pragma once

#include "model/findings/facts.hpp"

namespace sliceprobe {

/// A running service that a layout lists, and that has not been restarted since.
struct WaitingService {
    std::string unit;
    std::string slice;  ///< Where it still is.
    std::string home;   ///< Where the layout wants it.
};

std::vector<WaitingService> services_that_wait(const Facts& facts);

}  // namespace sliceprobe

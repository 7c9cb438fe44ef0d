#pragma once

#include "model/findings/finding.hpp"
#include "model/host/applied.hpp"

namespace sliceprobe {

/// What a shim knows beyond the host's own files.
struct ShimFacts {
    NodeSet held;  ///< The nodes whose memory it withholds.
    std::vector<NodePages> booked_pages;
    std::vector<NodePages> real_pages;
    std::string state_trouble;               ///< Why it could not save what it must remember.
    std::vector<std::string> idle_settings;  ///< Lines of the host's own file that the fleet's settings lack.
    bool stock_probe_ran = false;
};

Findings shim_findings(const ShimFacts& shim);

}  // namespace sliceprobe

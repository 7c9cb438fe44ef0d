#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/findings/finding.hpp"

namespace sliceprobe {

/// One item of performance data.
struct NagiosFigure {
    std::string_view label;
    std::uint64_t value = 0;
    std::string_view unit = {};  ///< `B` for bytes, `c` for a counter.
};

/// A monitoring plugin's answer: one line, and 0 for OK, 1 for WARNING or 2 for CRITICAL.
struct NagiosResult {
    std::string line;
    int exit_status = 0;
};

/// An error is CRITICAL. The line names `subject` and the findings that count. Its performance data are the
/// numbers of findings, then `figures`.
NagiosResult as_nagios(std::string_view subject, const Findings& findings,
                       const std::vector<NagiosFigure>& figures = {});

}  // namespace sliceprobe

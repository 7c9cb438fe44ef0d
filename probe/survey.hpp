#pragma once

#include <memory>

#include "model/finding.hpp"
#include "parsers/file_source.hpp"
#include "probe/options.hpp"

namespace sliceprobe {

/// What the report, `explain` and `check` all start from.
struct Survey {
    std::unique_ptr<FileSource> source;
    Host host;
    Capacity capacity;
    Findings findings;
};

Survey take_survey(const Options& options);

}  // namespace sliceprobe

#pragma once

#include <memory>

#include "model/findings/finding.hpp"
#include "parsers/source/file_source.hpp"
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

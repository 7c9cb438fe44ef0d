#pragma once

#include "model/findings/facts.hpp"
#include "model/findings/finding.hpp"
#include "model/settings.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

/// What a report is made of.
struct Survey {
    Host host;
    Capacity capacity;
    Findings findings;
};

Survey survey_of(Host host, const Settings& settings);

/// All that the rules of `check` read on the host.
Facts read_facts(const Settings& settings, const FileSource& source);

}  // namespace sliceprobe

#pragma once

#include <optional>

#include "model/capacity/hold.hpp"
#include "model/findings/facts.hpp"
#include "model/findings/finding.hpp"
#include "model/settings.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

/// What the report, `explain` and `check` all start from.
struct Survey {
    Host host;
    Capacity capacity;
    Findings findings;
    std::optional<Holds> new_holds;  ///< Where they differ from those in the file of `--state`.
};

/// Reads all facts, then reconciles once. It writes nothing.
/// `announces` says that oned will get this ISOLCPUS, so that the wait of `--hold` can start.
Survey take_survey(const Settings& settings, const FileSource& source, bool announces = false);

/// The same for a host that has been read, with the nodes of `settings.policy.held` held in any case.
Survey survey_of(Host host, const Settings& settings, bool announces);

/// Writes `new_holds`. A failure becomes a finding.
void save_holds(const Settings& settings, Survey& survey);

/// The survey, and all else that the rules of `check` read on the host.
Facts read_facts(const Settings& settings, const FileSource& source);

}  // namespace sliceprobe

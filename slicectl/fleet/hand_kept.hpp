#pragma once

#include "parsers/opennebula/onehost.hpp"

namespace sliceprobe {

/// Sections to append to `settings`, so that each hand-kept `ISOLCPUS` lives on as its host's `isolate`
/// once the probe's report has overwritten it. Empty when the settings already cover every list.
std::string sections_for_hand_kept(const HostList& listed, const File& settings);

}  // namespace sliceprobe

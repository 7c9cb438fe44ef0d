#pragma once

#include "slicectl/fleet/canary.hpp"
#include "slicectl/fleet/hand_kept.hpp"
#include "slicectl/install/payload.hpp"

namespace sliceprobe {

/// A row for each host: what oned has today, and what it would have with this payload and these settings.
/// It runs the new probe on the hosts of `canary` over SSH, and leaves nothing there.
std::string preview_of(const std::vector<OnedHost>& hosts, const Canary& canary, const SettingsFile& settings,
                       const Payload& payload, const ListsOfBefore& before);

}  // namespace sliceprobe

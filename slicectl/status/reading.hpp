#pragma once

#include "slicectl/fleet/fleet_settings.hpp"
#include "slicectl/fleet/onehost.hpp"

namespace sliceprobe {

/// What oned has, and what the front-end's files say of each host.
Fleet read_fleet(const Onehost& onehost, const Remotes& remotes, const FleetSettings& settings);

/// The timer, the settings and the stock probes of this machine, and the other front-ends of its zone.
FrontEnd read_front_end(const Onehost& onehost, const Remotes& remotes, const FleetSettings& settings,
                        const Fleet& fleet);

}  // namespace sliceprobe

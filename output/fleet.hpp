#pragma once

#include "model/fleet/fleet.hpp"
#include "output/nagios.hpp"
#include "output/screen.hpp"

namespace sliceprobe {

/// The problems, each with its hosts, and then a line for each host.
std::string as_text(const FleetStatus& status, const Palette& palette);
std::string as_json(const FleetStatus& status);
std::string as_prometheus(const FleetStatus& status);
NagiosResult as_nagios(const FleetStatus& status);

}  // namespace sliceprobe

#pragma once

#include "slicectl/fleet/canary.hpp"
#include "slicectl/fleet/outlet.hpp"

namespace sliceprobe {

/// Takes each host whose last report does not answer its confirmation that confirmation, over SSH. It also
/// goes into the tree, since each copy of the tree replaces what the host has.
void confirm(const std::vector<PlannedUpdate>& planned, const Remotes& remotes, const Canary& canary,
             Outlet& outlet);

}  // namespace sliceprobe

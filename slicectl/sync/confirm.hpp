#pragma once

#include "slicectl/fleet/canary.hpp"
#include "slicectl/fleet/updater.hpp"

namespace sliceprobe {

/// Writes each host's confirmation into the tree, and takes it over SSH to the hosts whose last report
/// lacks it. Does nothing without a tree of this user's. A host that cannot be reached is named.
/// Returns whether every file was written.
bool confirm(const Remotes& remotes, const Canary& canary, const std::vector<PlannedUpdate>& planned,
             const UpdateOptions& options);

}  // namespace sliceprobe

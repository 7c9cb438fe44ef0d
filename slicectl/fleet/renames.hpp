#pragma once

#include <optional>

#include "model/findings/finding.hpp"
#include "model/oned/host.hpp"
#include "slicectl/fleet/canary.hpp"

namespace sliceprobe {

// Settings and the canary go by a host's name, and oned forgets a name as soon as it changes. So `sync`
// keeps each host's name in the tree, and takes a new one only once nothing is lost by it.

/// Says what a host has lost since it had the name that is kept for it.
std::optional<Finding> rename_finding(const Remotes& remotes, const Canary& canary, const OnedHost& host);

}  // namespace sliceprobe

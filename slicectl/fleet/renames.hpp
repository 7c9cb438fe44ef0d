#pragma once

#include "model/oned/fleet.hpp"
#include "slicectl/fleet/canary.hpp"

namespace sliceprobe {

// Settings and the canary go by a host's name, and oned forgets a name as soon as it changes. So `sync`
// keeps each host's name in the tree, and takes a new one only once nothing is lost by it.

/// `before` is the name that is kept.
Rename rename_of(const OnedHost& host, const std::string& before, const Remotes& remotes,
                 const Canary& canary);

}  // namespace sliceprobe

#pragma once

#include "slicectl/fleet/canary.hpp"
#include "slicectl/fleet/onehost.hpp"

namespace sliceprobe {

/// For the hosts outside `kept`, once they have lost the probe: releases any that has reported meanwhile,
/// and removes every attribute of ours from their templates. Throws unless that worked for all.
void erase_our_attributes(const Onehost& onehost, const Canary& kept, bool dry_run);

}  // namespace sliceprobe

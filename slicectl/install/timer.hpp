#pragma once

#include "slicectl/install/payload.hpp"

namespace sliceprobe {

// Both need root and systemd. Outside the package, the timer runs a copy of slicectl in /usr/local.

void start_timer(const Payload& payload, const std::string& remotes, bool dry_run);
void remove_timer(bool dry_run);

}  // namespace sliceprobe

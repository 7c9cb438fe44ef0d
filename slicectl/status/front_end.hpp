#pragma once

#include "model/oned/front_end.hpp"
#include "model/oned/remotes.hpp"

namespace sliceprobe {

/// The timer, the settings and the stock probes of this machine.
FrontEnd read_front_end(const Remotes& remotes, const std::vector<HostStatus>& hosts);

/// The `EMULATOR_CPUS` in the settings of OpenNebula's KVM driver, if this machine has them.
std::string read_emulator_cpus(const Remotes& remotes);

}  // namespace sliceprobe

#pragma once

#include "model/findings/facts.hpp"
#include "model/oned/granted.hpp"

namespace sliceprobe {

/// Whether `facts.oned` is there, and can be taken for this host's document.
bool compares_with_oned(const Facts& facts);

/// What VMs may use by the probe's reading of the host.
Granted granted_by_host(const Facts& facts);

}  // namespace sliceprobe

#pragma once

#include <functional>

#include "slicectl/exec/claim.hpp"

namespace sliceprobe {

constexpr const char* default_claims_folder = "/run/lock/sliceprobe";

// The folder has a file for each claim. A claim stands while its workload runs, so it needs no daemon.

/// Those that stand. An absent folder has none.
std::vector<Claim> read_claims(const std::string& folder);

/// Claims for this process what `choose` makes of the cores that are taken, and marks the process. It
/// creates the folder, and deletes claims that have lapsed.
Claim make_claim(const std::string& folder, const std::function<Claim(const CpuSet& taken)>& choose);

}  // namespace sliceprobe

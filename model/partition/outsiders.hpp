#pragma once

#include "model/findings/facts.hpp"

namespace sliceprobe {

/// The slices directly below the root, other than those `named` and the four that each plan has. The
/// `own_cpus` of each are those that it keeps from the VMs.
std::vector<Group> outsiders_of(const Facts& facts, const std::vector<std::string>& named);

/// A slice as it would be without a limit of its own. One that is not there holds nothing.
Group without_limit(const Facts& facts, const std::string& slice);

/// What a slice needs on a host of this size, where nothing else is known.
Bytes usual_memory(const std::string& slice, Bytes host_memory);

}  // namespace sliceprobe

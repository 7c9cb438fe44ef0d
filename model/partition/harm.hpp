#pragma once

#include "model/findings/facts.hpp"

namespace sliceprobe {

/// Throws, naming the VM, the slice or the pool, where putting `slices` and `pools` in force would take what
/// is in use.
void refuse_harm(const Facts& facts, const std::vector<Share>& slices, const std::vector<NodePages>& pools);

}  // namespace sliceprobe

#pragma once

#include "model/exclusive/holding.hpp"
#include "model/facts/facts.hpp"
#include "model/findings/finding.hpp"

namespace sliceprobe {

/// A way in which a claimed core is not exclusive, and the steps that would end it.
struct Breach {
    std::string evidence;
    std::string cure;
};

/// Intruders that have one cure make one breach, which names at most `most_names` of them.
std::vector<Breach> breaches_of(const std::vector<Holding>& holdings, const Topology& topology,
                                const std::optional<Applied>& applied, std::size_t most_names);

/// The same as findings. `facts` may be those that a plan foresees, where a slice has other CPUs than its
/// threads had when they were read.
void add_breaches(std::vector<Holding> holdings, const Facts& facts, Found& found);

}  // namespace sliceprobe

#pragma once

#include "model/facts/harm.hpp"

namespace sliceprobe {

/// Each defined domain that could start before and not after, and each vCPU that could no longer be plugged
/// in. A domain must fit on the empty host, and those that start at boot must fit there together.
std::vector<Harm> harm_to_domains(const Facts& before, const Facts& after);

/// A sentence for each domain, running or not, with a pin that loses some of its CPUs and keeps others.
std::vector<std::string> pins_trimmed_by(const Facts& before, const Facts& after);

/// By the name of each domain, a phrase for each of its pins that its slice cannot serve.
std::map<std::string, std::set<std::string>> pins_outside_slices(const Facts& facts);

/// The CPUs of the slice that domains are pinned to, running or not.
struct PinnedCpus {
    CpuSet listed;  ///< In any pin.
    CpuSet vital;   ///< In a pin that has no other core to go to.
};

PinnedCpus cpus_pinned_by_domains(const Facts& facts);

}  // namespace sliceprobe

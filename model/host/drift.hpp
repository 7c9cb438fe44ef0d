#pragma once

#include "model/host/host.hpp"
#include "model/host/surroundings.hpp"

namespace sliceprobe {

// These return a phrase for each difference from the layout. It is in force if they return none.

/// Where the kernel's slices differ from those of the record.
std::vector<std::string> drift_of_slices(const Applied& applied, const Topology& topology,
                                         const Surroundings& around);

/// Those faults, and where the hardware, the pools or the workqueues differ.
std::vector<std::string> drift_of(const Applied& applied, const Topology& topology,
                                  const Surroundings& around);

/// The kernel rounds a limit down to its pages, which are at most 64 KiB.
bool is_same_limit(std::optional<Bytes> first, std::optional<Bytes> second);

/// A host's `MemTotal` differs a little from one boot to the next.
bool is_same_memory(Bytes first, Bytes second);

}  // namespace sliceprobe

#pragma once

#include "model/host/services.hpp"
#include "slicectl/change/journal.hpp"

namespace sliceprobe {

// Before Linux 6.2, each change of a cpuset gives every thread in it all its CPUs. Later kernels remember
// what a thread has asked for, and these functions do the same for the earlier ones.

/// What each pinned thread has asked for. A thread shows only the part that its cpuset has, so the journal
/// and the `CPUAffinity=` of its service say the rest. Empty on a later kernel.
Pins read_pins(const Machine& machine, const Journal& journal, const std::vector<CpuDemand>& demands);

/// Gives each thread that has lost its pin the part of it that fits. Where the kernel refuses, it
/// does the rest and then throws.
void restore_pins(const Pins& pins, Machine& machine);

}  // namespace sliceprobe

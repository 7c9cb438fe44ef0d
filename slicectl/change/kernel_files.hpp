#pragma once

#include "model/host/cgroup_path.hpp"
#include "slicectl/change/machine.hpp"

namespace sliceprobe {

constexpr std::string_view cgroup_root = "/sys/fs/cgroup/";

std::string slice_file(const std::string& slice, std::string_view name);
std::string cgroup_file(const CgroupPath& cgroup, std::string_view name);
std::string pool_file(const Machine& machine, const PoolId& pool);
std::string interrupt_file(unsigned number);
std::string mask_file(Mask mask);

/// The drivers that handle an interrupt. Empty while none does.
std::string name_of_interrupt(const Machine& machine, unsigned number);
bool is_empty_slice(const Machine& machine, const std::string& slice);

/// The kernel's threads whose CPUs can be set, with the CPUs that they have.
std::map<KernelThread, CpuSet> movable_kernel_threads(const Machine& machine);

/// The things that `listed` has, and the folders of its files, as they are on the machine.
State read_state(const Machine& machine, const State& listed);

}  // namespace sliceprobe

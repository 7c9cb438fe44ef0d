#pragma once

#include "model/host/services.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

constexpr const char* vswitch_unit = "ovs-vswitchd.service";

/// The CPUs on which Open vSwitch starts the threads of DPDK, from its database. None while DPDK is off.
std::vector<CpuDemand> read_dpdk_masks(const FileSource& source);

}  // namespace sliceprobe

#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace sliceprobe {

/// A place for vCPUs in a VM.
struct VcpuSlot {
    std::string type;
    std::map<std::string, std::int64_t> properties;
    std::size_t vcpus = 1;
    bool plugged = false;
    std::optional<unsigned> serial;  ///< Of a device that slicectl added. Later ones have higher serials.
};

struct VmSize {
    std::size_t boot = 0;  ///< The vCPUs that slicectl did not add.
    std::size_t now = 0;
    std::size_t maximum = 0;
};

VmSize size_of(const std::vector<VcpuSlot>& slots);

/// Slots to fill, with the serial each is to get, or slots to empty: in order, and never both.
struct Resize {
    std::vector<VcpuSlot> add;
    std::vector<VcpuSlot> remove;
    std::size_t result = 0;  ///< Above the target only where a slot holds several vCPUs.
};

/// Throws for a target past the VM's maximum.
Resize plan_resize(std::vector<VcpuSlot> slots, std::size_t target);

}  // namespace sliceprobe

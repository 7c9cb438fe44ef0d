#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace sliceprobe {

/// A device's id is this and its serial. QEMU keeps the ids, so slicectl needs no state of its own.
constexpr std::string_view vcpu_id_prefix = "slicectl-cpu-";

/// A place for vCPUs in a VM.
struct VcpuSlot {
    std::string type;
    std::map<std::string, std::int64_t> properties;
    std::size_t vcpus = 1;
    bool plugged = false;
    std::optional<unsigned> serial;  ///< Of a device that slicectl added. Later ones have higher serials.
};

/// What `query-hotpluggable-cpus` returns.
std::vector<VcpuSlot> parse_vcpu_slots(const nlohmann::json& reply, const Place& place);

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

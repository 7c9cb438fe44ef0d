#pragma once

#include <nlohmann/json_fwd.hpp>

#include "base/error.hpp"
#include "slicectl/vcpus/resize.hpp"

namespace sliceprobe {

/// A device's id is this and its serial. QEMU keeps the ids, so slicectl needs no state of its own.
constexpr std::string_view vcpu_id_prefix = "slicectl-cpu-";

/// What `query-hotpluggable-cpus` returns.
std::vector<VcpuSlot> parse_vcpu_slots(const nlohmann::json& reply, const Place& place);

}  // namespace sliceprobe

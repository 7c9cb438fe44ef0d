#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/host/slice.hpp"

namespace sliceprobe {

/// What systemd gives a slice when it starts it.
struct UnitSettings {
    std::optional<Sourced<CpuSet>> cpus;
    std::optional<Sourced<NodeSet>> mems;
    std::optional<Sourced<Bytes>> memory_max;
    std::optional<Sourced<Bytes>> memory_high;
    std::optional<Sourced<CpuPercent>> quota;
    std::set<std::string> named;       ///< The properties that its files set or reset.
    std::vector<std::string> skipped;  ///< Each line that systemd passes over, and why.
    bool has_files = false;
};

/// The slice as it will be once systemd has started it. `inherited` holds what its parent allows: its sets
/// are narrowed, and its limits tightened.
Slice with_unit_settings(Slice inherited, const UnitSettings& settings);

}  // namespace sliceprobe

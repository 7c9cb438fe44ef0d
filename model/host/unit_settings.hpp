#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/host/slice.hpp"

namespace sliceprobe {

/// After a reload, systemd 256 and 257 change nothing in a running slice until a unit starts beside it. So
/// each reload is followed by a start and a stop of this slice, which has no file and holds nothing.
constexpr std::string_view reload_slice = "sliceprobe_reload.slice";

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

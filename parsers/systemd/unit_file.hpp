#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/host/slice.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

/// What systemd will give a slice when it starts it.
struct UnitSettings {
    std::optional<Sourced<CpuSet>> cpus;
    std::optional<Sourced<NodeSet>> mems;
    std::optional<Sourced<Bytes>> memory_max;
    std::optional<Sourced<Bytes>> memory_limit;  ///< The old name, which `MemoryMax` overrides.
    std::optional<Sourced<Bytes>> memory_high;
    std::optional<Sourced<CpuPercent>> quota;
};

struct UnitAssignment {
    std::string key;
    std::string value;
    std::size_t line = 0;
};

/// The unit file and the drop-ins of a slice directly below the root, in the order that they apply.
std::vector<File> read_unit_files(const FileSource& source, const std::string& unit);

/// The assignments of the `[Slice]` section that bear on capacity.
std::vector<UnitAssignment> parse_unit_assignments(const File& file);

/// `memory` is the host's, for percentages.
UnitSettings parse_unit_settings(const std::vector<File>& files, Bytes memory);

}  // namespace sliceprobe

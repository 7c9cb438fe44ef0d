#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/host/unit_settings.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

struct UnitAssignment {
    std::string key;
    std::string value;
    std::size_t line = 0;
    bool in_slice = true;  ///< It stands in the `[Slice]` section.
};

/// The unit file and the drop-ins of a slice directly below the root, in the order that they apply.
std::vector<File> read_unit_files(const FileSource& source, const std::string& unit);

/// The slices directly below the root for which an administrator has written a file.
std::set<std::string> configured_slices(const FileSource& source);

/// The assignments that bear on capacity, or were meant to.
std::vector<UnitAssignment> parse_unit_assignments(const File& file);

/// `memory` is the host's, for percentages.
UnitSettings parse_unit_settings(const std::vector<File>& files, Bytes memory);

}  // namespace sliceprobe

#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "model/host/unit_settings.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

/// Where systemd looks for units. A file in an earlier folder hides one in a later.
inline constexpr std::array unit_folders{
    "/etc/systemd/system.control",   "/run/systemd/system.control",  "/run/systemd/transient",
    "/run/systemd/generator.early",  "/etc/systemd/system",          "/etc/systemd/system.attached",
    "/run/systemd/system",           "/run/systemd/system.attached", "/run/systemd/generator",
    "/usr/local/lib/systemd/system", "/lib/systemd/system",          "/usr/lib/systemd/system",
    "/run/systemd/generator.late"};

/// One `KEY=VALUE` of a unit file, with its continuation lines joined.
struct UnitLine {
    std::string_view section;  ///< With its brackets.
    std::string_view key;
    std::string_view value;
    std::size_t number = 0;
};

void for_each_unit_line(const File& file, const std::function<void(const UnitLine&)>& visit);

/// The unit file and the drop-ins of a slice directly below the root, in the order that they apply.
std::vector<File> read_unit_files(const FileSource& source, const std::string& unit);

/// The slices directly below the root for which an administrator has written a file.
std::set<std::string> configured_slices(const FileSource& source);

/// `memory` is the host's, for percentages.
UnitSettings parse_unit_settings(const std::vector<File>& files, Bytes memory);

}  // namespace sliceprobe

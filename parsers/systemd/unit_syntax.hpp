#pragma once

#include <array>
#include <functional>

#include "parsers/source/file_source.hpp"

namespace sliceprobe {

// Highest first.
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

}  // namespace sliceprobe

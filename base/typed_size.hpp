#pragma once

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace sliceprobe {

/// A size as people type it: `512M`, `1.5 GiB`, `2gb`. Every unit is a power of 1024, as in systemd.
/// A number without a unit is bytes. Below `least_bare` it is refused: OpenNebula counts in KiB, so the
/// writer may have meant those.
Bytes parse_typed_size(std::string_view text, const Place& place, Bytes least_bare = one_mib);

/// As in `24.000M`, which much of the world reads as 24,000 MiB.
bool point_could_part_thousands(std::string_view text);
[[noreturn]] void refuse_point(std::string_view text, const Place& place);

/// `12.5%` as 1250, below 100%. None for a text without the percent sign.
std::optional<std::uint64_t> parse_typed_percent(std::string_view text, const Place& place);

}  // namespace sliceprobe

#pragma once

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace sliceprobe {

/// A size as people type it: `512M`, `1.5 GiB`, `2gb`. Every unit is a power of 1024, as in systemd.
/// A bare number is bytes. One below 1 MiB is refused, since `8` or `4096` means some other unit.
Bytes parse_typed_size(std::string_view text, const Place& place);

/// `12.5%` as 1250, below 100%. None for a text without the percent sign.
std::optional<std::uint64_t> parse_typed_percent(std::string_view text, const Place& place);

}  // namespace sliceprobe

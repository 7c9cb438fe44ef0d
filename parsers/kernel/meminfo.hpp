#pragma once

#include <optional>

#include "base/bytes.hpp"
#include "base/file.hpp"

namespace sliceprobe {

/// One figure of `/proc/meminfo` or of a node's `meminfo`, such as `MemTotal`.
std::optional<Bytes> find_meminfo(const File& file, std::string_view key);
Bytes require_meminfo(const File& file, std::string_view key);

}  // namespace sliceprobe

#pragma once

#include <optional>

#include "base/bytes.hpp"
#include "base/file.hpp"

namespace sliceprobe {

/// One figure of `/proc/meminfo` or of a node's `meminfo`, such as `MemTotal`.
std::optional<Bytes> find_meminfo(const File& file, std::string_view key);
Bytes require_meminfo(const File& file, std::string_view key);

/// The kernel's page size, from two readings of about the same memory. A recording does not state it, and
/// arm64 kernels have pages of 4, 16 or 64 KiB.
Bytes page_size_given(Bytes size, std::uint64_t pages);

}  // namespace sliceprobe

#pragma once

#include "base/file.hpp"
#include "slicectl/exec/cpu_pool.hpp"

namespace sliceprobe {

constexpr std::size_t pools_size_limit = mebibyte;

/// CPU-Pooler's YAML, or a ConfigMap that holds it under `entry`. With only one such entry, none need be
/// named.
CpuPools parse_pools(const File& file, const std::string& entry = {});

/// `path` is `FILE`, or `FILE#ENTRY` for an entry of a ConfigMap.
CpuPools read_pools_file(const std::string& path);

Threads parse_threads(std::string_view text, const Place& place);

}  // namespace sliceprobe

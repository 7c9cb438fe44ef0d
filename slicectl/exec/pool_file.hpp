#pragma once

#include "base/file.hpp"
#include "slicectl/exec/cpu_pool.hpp"

namespace sliceprobe {

constexpr std::size_t pools_size_limit = mebibyte;

/// CPU-Pooler's YAML. Keys that only Kubernetes needs are ignored.
CpuPools parse_pools(const File& file);

Threads parse_threads(std::string_view text, const Place& place);

}  // namespace sliceprobe

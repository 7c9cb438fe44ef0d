#pragma once

#include <map>
#include <optional>

#include "base/file.hpp"
#include "model/host/slice.hpp"

namespace sliceprobe {

/// Bytes, or none for `max` and for the huge numbers by which v1 says the same.
std::optional<Bytes> parse_size_limit(const File& file);

/// v2's `QUOTA PERIOD`, rounded down.
std::optional<CpuPercent> parse_cpu_max(const File& file);
/// v1's two files, rounded down.
std::optional<CpuPercent> parse_cfs_quota(const File& quota, const std::optional<File>& period);

/// A line `KEY NUMBER`, as in `memory.stat`.
std::optional<std::uint64_t> find_counter(const File& file, std::string_view key);

/// The `N0=…` of a `numa_stat` line that starts with `key`, by node.
std::map<unsigned, std::uint64_t> find_node_counters(const File& file, std::string_view key);

/// What a `memory.numa_stat` shows processes and tmpfs to hold. A node that holds none is left out. v1 counts
/// pages, whose size follows from the bytes that the group has `held`.
std::map<unsigned, Bytes> parse_memory_by_node(const File& stat, bool v2, Bytes held);

// From the `memory.stat` of a group that is `charged` so much.
Bytes parse_file_cache(const File& stat, bool v2);
/// What the kernel frees, with no swap, before it kills.
Bytes parse_reclaimable(const File& stat, bool v2, Bytes charged);
/// Only where the kernel charges them.
Bytes parse_charged_hugepages(const File& stat, Bytes charged);

}  // namespace sliceprobe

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

/// What processes and tmpfs hold on each node, from `memory.numa_stat`. Nodes with nothing are left out. v1
/// counts in pages, and the page size is worked out from `held`, which is the same memory in bytes.
std::map<unsigned, Bytes> parse_memory_by_node(const File& stat, bool v2, Bytes held);

// From the `memory.stat` of a group that is `charged` so much.
/// What the kernel frees, with no swap, before it kills.
Bytes parse_reclaimable(const File& stat, bool v2, Bytes charged);
/// For a kernel that charges hugepages to the memory limit.
Bytes parse_charged_hugepages(const File& stat, Bytes charged);

}  // namespace sliceprobe

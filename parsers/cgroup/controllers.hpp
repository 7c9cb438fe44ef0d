#pragma once

#include <optional>
#include <vector>

#include "model/host/slice.hpp"
#include "parsers/cgroup/tree.hpp"

namespace sliceprobe {

/// One cgroup as one controller sees it, whether that is mounted as v1 or as v2.
/// Every answer is empty where the hierarchy is not mounted or has no such file.
class Controller {
public:
    Controller(const FileSource& source, const std::optional<Hierarchy>& hierarchy, CgroupPath path);

    /// The name that `cpus`, `mems` and the like have under this mount.
    std::string cpuset_file(std::string_view name) const;
    /// Whether the cgroup itself is there, and not just an ancestor.
    bool has_group() const { return !levels_.empty() && levels_.back().path == path_; }

    // From the nearest level that has them. Higher levels do not count: a parent lacks its partitions' CPUs.
    std::optional<Sourced<CpuSet>> effective_cpus() const;
    std::optional<Sourced<NodeSet>> effective_mems() const;

    // The tightest limit of all levels. Of equal limits the outermost counts, since it is reached first.
    std::optional<Limit<Bytes>> memory_max() const;
    std::optional<Limit<Bytes>> memory_high() const;
    std::optional<Limit<CpuPercent>> quota() const;
    std::optional<Sourced<Bytes>> hugetlb_limit(Bytes page_size) const;

    /// The memory in use by the cgroup that sets `limit`.
    Bytes charged_against(const std::optional<Limit<Bytes>>& limit) const;
    /// The charge less its caches, at the nearest level below the root that counts memory.
    std::optional<Bytes> working_set() const;
    /// At the nearest level below the root that counts it.
    std::optional<std::uint64_t> cpu_nanoseconds() const;

    // Of the cgroup itself.
    CpuSet own_cpus() const;
    NodeSet own_mems() const;
    std::optional<Bytes> own_memory_max() const { return own_size_limit(memory_max_file()); }
    std::optional<Bytes> own_memory_high() const { return own_size_limit("memory.high"); }
    std::optional<CpuPercent> own_quota() const;
    struct Holding {
        Bytes unreclaimable;  ///< Its charge, less what the kernel can free.
        Bytes hugepages;      ///< The part of that which is hugepages.
    };
    std::optional<Holding> holding(bool hugepages_charged) const;
    std::optional<Bytes> unreclaimable() const;
    /// The nodes of its ordinary memory. `held` is the size of that.
    std::map<unsigned, Bytes> memory_by_node(Bytes held) const;
    std::optional<Sourced<std::string>> partition() const;
    std::optional<OomCounters> oom_counters() const;
    std::optional<Bytes> hugetlb_in_use(Bytes page_size) const;
    std::map<unsigned, std::uint64_t> hugetlb_bytes_by_node(Bytes page_size) const;
    /// v1's `sched_load_balance`.
    std::optional<bool> balances_load() const;
    Knob cpus_knob() const { return cpuset_knob("AllowedCPUs", "cpus"); }
    Knob mems_knob() const { return cpuset_knob("AllowedMemoryNodes", "mems"); }
    Knob memory_knob() const;

private:
    const char* memory_max_file() const { return v2_ ? "memory.max" : "memory.limit_in_bytes"; }
    const char* memory_usage_file() const { return v2_ ? "memory.current" : "memory.usage_in_bytes"; }
    std::optional<File> own_file(std::string_view name) const;
    std::optional<Bytes> own_size_limit(std::string_view name) const;
    std::optional<Limit<CpuPercent>> quota_at(const Level& level) const;
    std::optional<Holding> holding_at(const Level& level, bool hugepages_charged) const;
    std::optional<File> effective_file(const std::string& kind) const;
    std::optional<Limit<Bytes>> tightest_size(std::string_view name, const char* property) const;
    Knob cpuset_knob(const char* property, std::string_view name) const;

    const FileSource& source_;
    CgroupPath path_;
    std::vector<Level> levels_;
    bool v2_ = false;
    bool noprefix_ = false;
};

}  // namespace sliceprobe

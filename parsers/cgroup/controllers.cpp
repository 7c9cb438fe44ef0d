#include "parsers/cgroup/controllers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/id_list.hpp"
#include "parsers/cgroup/values.hpp"

namespace sliceprobe {
namespace {

Knob knob_at(const CgroupPath& path, const char* property, std::string file, const char* property_reset,
             const char* file_reset) {
    if (const auto unit = path.unit()) return {*unit, property, "", property_reset};
    return {"", "", path.is_root() ? "" : std::move(file), file_reset};
}

template <class Set>
std::optional<Sourced<Set>> list_in(const std::optional<File>& file) {
    if (!file) return std::nullopt;
    return Sourced<Set>{kernel_list<Set>(*file), file->path};
}

template <class T>
void keep_tighter(std::optional<Limit<T>>& tightest, std::optional<Limit<T>> other) {
    if (other && (!tightest || other->value < tightest->value)) tightest = std::move(other);
}

std::string hugetlb_name(Bytes page_size) {
    const auto kib = page_size.kib();
    if (kib >= 1U << 20) return fmt::format("hugetlb.{}GB", kib >> 20);
    return kib >= 1U << 10 ? fmt::format("hugetlb.{}MB", kib >> 10) : fmt::format("hugetlb.{}KB", kib);
}

}  // namespace

Controller::Controller(const FileSource& source, const std::optional<Hierarchy>& hierarchy, CgroupPath path)
    : source_(source), path_(std::move(path)) {
    if (!hierarchy) return;
    levels_ = hierarchy->levels(source, path_);
    v2_ = hierarchy->is_v2();
    noprefix_ = hierarchy->mount.has_option("noprefix");
}

std::string Controller::cpuset_file(std::string_view name) const {
    return std::string(noprefix_ ? "" : "cpuset.").append(name);
}

std::optional<File> Controller::own_file(std::string_view name) const {
    if (!has_group()) return std::nullopt;
    return source_.read_in(levels_.back().folder, name);
}

std::optional<File> Controller::effective_file(const std::string& kind) const {
    for (const auto& level : std::views::reverse(levels_)) {
        auto file =
            source_.read_in(level.folder, cpuset_file(v2_ ? kind + ".effective" : "effective_" + kind));
        if (!file && !v2_) file = source_.read_in(level.folder, cpuset_file(kind));
        if (file) return file;
    }
    return std::nullopt;
}

std::optional<Sourced<CpuSet>> Controller::effective_cpus() const {
    return list_in<CpuSet>(effective_file("cpus"));
}

std::optional<Sourced<NodeSet>> Controller::effective_mems() const {
    return list_in<NodeSet>(effective_file("mems"));
}

std::optional<Limit<Bytes>> Controller::tightest_size(std::string_view name, const char* property) const {
    std::optional<Limit<Bytes>> tightest;
    for (const auto& level : levels_) {
        const auto file = source_.read_in(level.folder, name);
        if (const auto size = file ? parse_size_limit(*file) : std::nullopt)
            keep_tighter(tightest,
                         {{*size, file->path, knob_at(level.path, property, file->path, "infinity", "max")}});
    }
    return tightest;
}

std::optional<Limit<Bytes>> Controller::memory_max() const {
    return tightest_size(memory_max_file(), "MemoryMax");
}

std::optional<Limit<Bytes>> Controller::memory_high() const {
    return v2_ ? tightest_size("memory.high", "MemoryHigh") : std::nullopt;
}

std::optional<Limit<CpuPercent>> Controller::quota_at(const Level& level) const {
    const auto file = source_.read_in(level.folder, v2_ ? "cpu.max" : "cpu.cfs_quota_us");
    if (!file) return std::nullopt;
    const auto percent = v2_ ? parse_cpu_max(*file)
                             : parse_cfs_quota(*file, source_.read_in(level.folder, "cpu.cfs_period_us"));
    if (!percent) return std::nullopt;
    return {{*percent, file->path, knob_at(level.path, "CPUQuota", file->path, "", v2_ ? "max" : "-1")}};
}

std::optional<Limit<CpuPercent>> Controller::quota() const {
    std::optional<Limit<CpuPercent>> tightest;
    for (const auto& level : levels_) keep_tighter(tightest, quota_at(level));
    return tightest;
}

// A VM cannot start beyond the limit on reservations, and is killed beyond the limit on pages.
std::optional<Sourced<Bytes>> Controller::hugetlb_limit(Bytes page_size) const {
    const char* limit = v2_ ? "max" : "limit_in_bytes";
    auto tightest = tightest_size(fmt::format("{}.{}", hugetlb_name(page_size), limit), "");
    keep_tighter(tightest, tightest_size(fmt::format("{}.rsvd.{}", hugetlb_name(page_size), limit), ""));
    if (!tightest) return std::nullopt;
    return {{tightest->value, tightest->file}};
}

Bytes Controller::charged_against(const std::optional<Limit<Bytes>>& limit) const {
    if (!limit) return {};
    const auto folder = limit->file.substr(0, limit->file.rfind('/'));
    if (std::ranges::count(levels_, folder, &Level::folder) == 0) return {};
    const auto file = source_.read_in(folder, memory_usage_file());
    return {file ? file->number() : 0};
}

std::optional<Controller::Holding> Controller::holding_at(const Level& level, bool hugepages_charged) const {
    const auto usage = source_.read_in(level.folder, memory_usage_file());
    if (!usage) return std::nullopt;
    const Bytes charged{usage->number()};
    const File stat = source_.read_in(level.folder, "memory.stat").value_or(File{});
    return Holding{charged - parse_reclaimable(stat, v2_, charged),
                   hugepages_charged ? parse_charged_hugepages(stat, charged) : Bytes{}};
}

std::optional<Bytes> Controller::working_set() const {
    for (auto level = levels_.rbegin(); level != levels_.rend() && !level->path.is_root(); ++level) {
        if (const auto held = holding_at(*level, false)) return held->unreclaimable;
    }
    return std::nullopt;
}

std::optional<std::uint64_t> Controller::cpu_nanoseconds() const {
    for (auto level = levels_.rbegin(); level != levels_.rend() && !level->path.is_root(); ++level) {
        const auto file = source_.read_in(level->folder, v2_ ? "cpu.stat" : "cpuacct.usage");
        if (!file) continue;
        if (!v2_) return file->number();
        if (const auto microseconds = find_counter(*file, "usage_usec")) return *microseconds * 1000;
    }
    return std::nullopt;
}

CpuSet Controller::own_cpus() const {
    return kernel_list<CpuSet>(own_file(cpuset_file("cpus")).value_or(File{}));
}

NodeSet Controller::own_mems() const {
    return kernel_list<NodeSet>(own_file(cpuset_file("mems")).value_or(File{}));
}

std::optional<Bytes> Controller::own_size_limit(std::string_view name) const {
    const auto file = own_file(name);
    return file ? parse_size_limit(*file) : std::nullopt;
}

std::optional<CpuPercent> Controller::own_quota() const {
    const auto quota = has_group() ? quota_at(levels_.back()) : std::nullopt;
    return quota ? std::optional(quota->value) : std::nullopt;
}

std::optional<Controller::Holding> Controller::holding(bool hugepages_charged) const {
    return has_group() ? holding_at(levels_.back(), hugepages_charged) : std::nullopt;
}

std::optional<Bytes> Controller::unreclaimable() const {
    const auto held = holding(false);
    return held ? std::optional(held->unreclaimable) : std::nullopt;
}

std::map<unsigned, Bytes> Controller::memory_by_node(Bytes held) const {
    return parse_memory_by_node(own_file("memory.numa_stat").value_or(File{}), v2_, held);
}

std::optional<Bytes> Controller::hugetlb_in_use(Bytes page_size) const {
    const auto file = own_file(hugetlb_name(page_size) + (v2_ ? ".current" : ".usage_in_bytes"));
    return file ? std::optional(Bytes{file->number()}) : std::nullopt;
}

std::map<unsigned, std::uint64_t> Controller::hugetlb_bytes_by_node(Bytes page_size) const {
    return find_node_counters(own_file(hugetlb_name(page_size) + ".numa_stat").value_or(File{}),
                              v2_ ? "total" : "hierarchical_total");
}

std::optional<bool> Controller::balances_load() const {
    const auto file = v2_ ? std::nullopt : own_file(cpuset_file("sched_load_balance"));
    return file ? std::optional(file->value() != "0") : std::nullopt;
}

std::optional<Sourced<std::string>> Controller::partition() const {
    const auto file = own_file("cpuset.cpus.partition");
    if (!file || file->value() == "member") return std::nullopt;
    return Sourced<std::string>{std::string(file->value()), file->path};
}

std::optional<OomCounters> Controller::oom_counters() const {
    const auto file = own_file(v2_ ? "memory.events" : "memory.oom_control");
    if (!file) return std::nullopt;
    OomCounters counters{{find_counter(*file, "oom_kill").value_or(0), file->path},
                         find_counter(*file, "max")};
    // `memory.events` counts the limits of the groups below too.
    if (const auto local = v2_ ? own_file("memory.events.local") : std::nullopt) {
        const auto own = find_counter(*local, "max").value_or(0);
        counters.times_at_limits_below =
            counters.times_at_limit.value_or(0) - std::min(own, counters.times_at_limit.value_or(0));
        counters.times_at_limit = own;
    }
    if (const auto failures = v2_ ? std::nullopt : own_file("memory.failcnt"))
        counters.times_at_limit = failures->number();
    return counters;
}

// systemd sets no cpusets on v1.
Knob Controller::cpuset_knob(const char* property, std::string_view name) const {
    const auto file = has_group() && !path_.is_root() ? levels_.back().folder + '/' + cpuset_file(name) : "";
    return v2_ ? knob_at(path_, property, file, "", "") : Knob{.file = file};
}

Knob Controller::memory_knob() const {
    return knob_at(path_, "MemoryMax", has_group() ? levels_.back().folder + '/' + memory_max_file() : "", "",
                   "");
}

}  // namespace sliceprobe

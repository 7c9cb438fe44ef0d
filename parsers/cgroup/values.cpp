#include "parsers/cgroup/values.hpp"
#include "base/id_set.hpp"
#include "model/host/topology.hpp"
#include "parsers/kernel/meminfo.hpp"

namespace sliceprobe {
namespace {

std::uint64_t parse_period(std::string_view text, const File& file) {
    const auto period = parse_unsigned(text, file.place());
    if (period == 0) throw Error(file.place(), file.value(), "the period is zero");
    return period;
}

}  // namespace

std::optional<Bytes> parse_size_limit(const File& file) {
    if (file.value() == "max") return std::nullopt;
    const Bytes size{file.number()};
    if (size >= beyond_any_memory) return std::nullopt;
    return size;
}

std::optional<CpuPercent> parse_cpu_max(const File& file) {
    auto rest = file.value();
    const auto quota = take_word(rest);
    const auto period_text = take_word(rest);
    if (period_text.empty() || !rest.empty())
        throw Error(file.place(), file.value(), "not a quota and a period");
    const auto period = parse_period(period_text, file);
    if (quota == "max") return std::nullopt;
    return scaled(parse_unsigned(quota, file.place()), 100, period);
}

std::optional<CpuPercent> parse_cfs_quota(const File& quota, const std::optional<File>& period) {
    const auto microseconds = period ? parse_period(period->value(), *period) : 0;
    if (quota.value() == "-1") return std::nullopt;
    const auto value = quota.number();
    if (microseconds == 0) throw Error(quota.place(), quota.value(), "a quota without cpu.cfs_period_us");
    return scaled(value, 100, microseconds);
}

std::optional<std::uint64_t> find_counter(const File& file, std::string_view key) {
    const auto value = line_after(file.text, key);
    return value ? std::optional(parse_unsigned(trim(*value), file.place(0, key))) : std::nullopt;
}

std::map<unsigned, std::uint64_t> find_node_counters(const File& file, std::string_view key) {
    std::map<unsigned, std::uint64_t> counters;
    for (std::string_view rest = file.text; !rest.empty() && counters.empty();) {
        auto line = take_until(rest, '\n');
        if (auto first = take_word(line); take_until(first, '=') != key) continue;
        for (auto word = take_word(line); word.starts_with('N'); word = take_word(line)) {
            const auto node =
                parse_unsigned(take_until(word, '=').substr(1), file.place(0, key), NodeSet::max_id);
            counters[static_cast<unsigned>(node)] = parse_unsigned(word, file.place(0, key));
        }
    }
    return counters;
}

std::map<unsigned, Bytes> parse_memory_by_node(const File& stat, bool v2, Bytes held) {
    std::map<unsigned, Bytes> sizes;
    for (const char* key : {v2 ? "anon" : "hierarchical_anon", v2 ? "shmem" : "hierarchical_unevictable"}) {
        for (const auto& [node, count] : find_node_counters(stat, key)) {
            if (count != 0) sizes[node] += Bytes{count};
        }
    }
    if (v2) return sizes;
    const Bytes page = page_size_given(held, size_of(sizes).count);
    for (auto& entry : sizes) entry.second = page * entry.second.count;
    return sizes;
}

// v1 does not say how much of a group's kernel memory is a cache, so all of it counts as one. The part that
// is no cache is counted from the nodes' meminfo instead.
Bytes parse_reclaimable(const File& stat, bool v2, Bytes charged) {
    const auto size = [&](const char* key) { return Bytes{find_counter(stat, key).value_or(0)}; };
    if (v2) return size("active_file") + size("inactive_file") + size("slab_reclaimable");
    const Bytes kernel =
        find_counter(stat, "total_rss") ? charged - size("total_rss") - size("total_cache") : Bytes{};
    return size("total_active_file") + size("total_inactive_file") + kernel;
}

// Before Linux 6.13, hugepages have no line. They are then the part of the charge that no other line
// explains.
Bytes parse_charged_hugepages(const File& stat, Bytes charged) {
    if (const auto size = find_counter(stat, "hugetlb")) return {*size};
    if (!find_counter(stat, "anon")) return {};
    for (const char* key : {"anon", "file", "kernel", "sock"})
        charged = charged - Bytes{find_counter(stat, key).value_or(0)};
    return charged.rounded_down_to(one_mib * 2);
}

}  // namespace sliceprobe

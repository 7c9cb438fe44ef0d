#include "parsers/cgroup/values.hpp"
#include "base/id_set.hpp"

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
    const Bytes size{parse_unsigned(file.value(), file.place())};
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
    const auto value = parse_unsigned(quota.value(), quota.place());
    if (microseconds == 0) throw Error(quota.place(), quota.value(), "a quota without cpu.cfs_period_us");
    return scaled(value, 100, microseconds);
}

std::optional<std::uint64_t> find_counter(const File& file, std::string_view key) {
    const std::string_view text = file.text;
    for (auto at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1)) {
        auto rest = text.substr(at);
        auto line = take_until(rest, '\n');
        if ((at != 0 && text[at - 1] != '\n') || take_word(line) != key) continue;
        return parse_unsigned(trim(line), file.place(0, key));
    }
    return std::nullopt;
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

std::map<unsigned, Bytes> parse_memory_by_node(const File& stat, bool v2) {
    std::map<unsigned, Bytes> sizes;
    for (const char* key : {v2 ? "anon" : "hierarchical_anon", v2 ? "shmem" : "hierarchical_unevictable"}) {
        for (const auto& [node, count] : find_node_counters(stat, key)) {
            if (count != 0) sizes[node] += Bytes{v2 ? 1U : 4096U} * count;
        }
    }
    return sizes;
}

Bytes parse_reclaimable(const File& stat, bool v2) {
    Bytes size;
    for (const char* key : {v2 ? "active_file" : "total_active_file",
                            v2 ? "inactive_file" : "total_inactive_file", "slab_reclaimable"}) {
        size += Bytes{find_counter(stat, key).value_or(0)};
    }
    return size;
}

}  // namespace sliceprobe

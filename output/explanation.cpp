#include "output/explanation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "base/quoting.hpp"
#include "output/core_map.hpp"

namespace sliceprobe {
namespace {

std::string or_none(const std::string& list) {
    return list.empty() ? "none" : list;
}

std::string cpus_text(CpuPercent percent) {
    return fmt::format("{} CPUs", static_cast<double>(percent) / 100);
}

// Why a node takes no pinned VM. Empty where it does.
std::string_view why_closed(const Node& node, const ReportedNode& reported, const Capacity& capacity) {
    if (node.memory == Bytes{}) return "it has no memory";
    if (!capacity.mems.contains(node.id)) return "the slice may not use it";
    return reported.has_pinnable_cpu ? "" : "it has no CPU to pin";
}

std::string node_line(const Node& node, const ReportedNode& reported, const Capacity& capacity) {
    std::string text = human(reported.total);
    if (const auto reason = why_closed(node, reported, capacity); !reason.empty())
        text = fmt::format("nothing, since {}", reason);
    for (std::size_t i = 0; i < node.pools.size(); ++i) {
        const auto& pool = node.pools[i];
        if (pool.pages == 0 || !reported.usable) continue;
        const auto part =
            reported.pools[i].pages == pool.pages ? "" : fmt::format("{} of its ", reported.pools[i].pages);
        text += fmt::format(", and {}{} pages of {}", part, pool.pages, human(pool.page_size));
    }
    return folded(fmt::format("  node {:<8}", node.id), text);
}

template <class T>
std::string least_bound(const std::vector<Bound<T>>& bounds) {
    const auto& bound = *std::ranges::min_element(bounds, {}, &Bound<T>::value);
    return fmt::format("by the {} in {}", bound.what, bound.file);
}

std::string totals_text(const Host& host, const Capacity& capacity) {
    std::string text = folded(
        "  TOTALCPU     ",
        fmt::format("{} = {}, {}", capacity.cpu, cpus_text(capacity.cpu), least_bound(capacity.cpu_bounds)));
    const auto reasons = capacity.offer ? why_unusual(*capacity.offer) : std::vector<std::string>{};
    std::string kind = reasons.empty() ? "the usual total of this host"
                                       : fmt::format("which is {}", fmt::join(reasons, "; "));
    if (!capacity.offer) kind = "all that is allowed";
    text += folded("  TOTALMEMORY  ",
                   fmt::format("{} = {}, {}", capacity.memory.kib(), human(capacity.memory), kind));
    for (std::size_t i = 0; i < capacity.nodes.size(); ++i)
        text += node_line(host.topology.nodes[i], capacity.nodes[i], capacity);
    return text;
}

std::string limits_text(const Host& host, const Capacity& capacity) {
    const Allowed& allowed = capacity.allowed_memory;
    std::string text =
        folded("Allowed memory ",
               fmt::format("{}, {}{}", human(allowed.memory), least_bound(allowed.bounds),
                           capacity.limit && capacity.pools_on_top ? ", with the hugepages on top" : ""));
    if (const auto limit = host.slice.lowest_limit(); capacity.offer && limit != capacity.limit)
        text += folded("Soft limit     ", fmt::format("{}, in {}", human(limit->value), limit->file));
    for (const auto& [size, limit] : host.slice.hugetlb_limits)
        text += folded("Allowed pages  ",
                       fmt::format("{} in pages of {}, by {}", human(limit.value), human(size), limit.file));
    return text;
}

std::string slices_text(const Facts& facts, const Palette& palette) {
    std::string text;
    for (const Group* group : facts.slices()) {
        if (!group->unreclaimable || (!group->own_memory_limit && *group->unreclaimable == Bytes{})) continue;
        const auto& limit = group->own_memory_limit;
        text +=
            fmt::format("  {:<24}{:>11} of {}\n", printable(group->path.name()), human(*group->unreclaimable),
                        limit ? fmt::format("{:<11}{}", human(*limit),
                                            bar(group->unreclaimable->count, limit->count, palette))
                              : "no limit");
    }
    return text.empty() ? text
                        : '\n' + palette(Ink::bold, "Each slice holds, without its caches") + '\n' + text;
}

}  // namespace

std::string offer_text(const Host& host, const Capacity& capacity, const Palette& palette) {
    return totals_text(host, capacity) +
           (capacity.offer ? '\n' + offer_table(capacity, *capacity.offer, palette) : "");
}

std::string explanation(const Facts& facts, const Hardware& hardware, const Findings& findings,
                        const std::string& settings, const Palette& palette) {
    const Host& host = facts.host;
    const Capacity& capacity = facts.capacity;
    std::string text = palette(Ink::bold, "OpenNebula gets") + '\n' + offer_text(host, capacity, palette) +
                       slices_text(facts, palette) + '\n';
    text += folded("Slice          ", capacity.slice);
    if (!settings.empty()) text += fmt::format("Settings       {}\n", printable(settings));
    text += folded("Allowed CPUs   ", fmt::format("{} ({} of {})", or_none(capacity.allowed.ranges()),
                                                  capacity.allowed.size(), host.topology.online.size()));
    text += folded("Allowed nodes  ", or_none(capacity.mems.ranges())) + limits_text(host, capacity);
    if (host.booked.overcommit.is_on)
        text += folded("Overcommit     ", "on, by a negative RESERVED_MEM in OpenNebula");
    std::set<std::string_view> names;
    for (const auto& finding : findings) {
        if (!finding.ignored) names.insert(finding.name);
    }
    if (!names.empty())
        text += folded("Findings       ", fmt::format("{} (see probe check)", fmt::join(names, ", ")));

    return text + '\n' + core_map(facts, hardware, palette);
}

}  // namespace sliceprobe

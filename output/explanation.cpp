#include "output/explanation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "base/quoting.hpp"
#include "output/core_map.hpp"
#include "output/offer.hpp"

namespace sliceprobe {
namespace {

std::string or_none(const std::string& list) {
    return list.empty() ? "none" : list;
}

std::string cpus_text(CpuPercent percent) {
    return fmt::format("{} CPUs", static_cast<double>(percent) / 100);
}

std::string why_allowed(const Node& node, const ReportedNode& reported, Bytes allowed,
                        const Capacity& capacity) {
    if (node.memory == Bytes{}) return "no memory";
    if (!capacity.mems.contains(node.id)) return "not allowed";
    if (!reported.has_pinnable_cpu) return "no CPU to pin";
    if (!reported.usable) return "held for sync";
    return allowed.kib() == node.memory.kib() ? "node memory" : "limit";
}

std::string pools_of(const Node& node, const ReportedNode& offer) {
    std::vector<std::string> pools;
    for (std::size_t i = 0; i < node.pools.size(); ++i) {
        const auto& pool = node.pools[i];
        if (pool.pages == 0) continue;
        const auto share = offer.pools[i].pages == pool.pages ? "" : fmt::format("{}/", offer.pools[i].pages);
        pools.push_back(fmt::format("{}{} x {}", share, pool.pages, human(pool.page_size)));
    }
    return or_none(fmt::format("{}", fmt::join(pools, fmt::format("\n{:58}", ""))));
}

std::string memory_table(const Host& host, const Capacity& capacity, const Palette& palette) {
    constexpr std::string_view columns = "{:<10}{:>10} {:>10} {:>10}  {:<13} {}";
    std::string text =
        palette(Ink::bold, fmt::format(columns, "Memory", "node", "allowed",
                                       capacity.offer ? "offered" : "free", "bound", "hugepages")) +
        '\n';
    for (std::size_t i = 0; i < capacity.nodes.size(); ++i) {
        const Node& node = host.topology.nodes[i];
        const ReportedNode& offer = capacity.nodes[i];
        const Bytes allowed = capacity.allowed_memory.nodes[i];
        text += fmt::format(columns, fmt::format("  node {}", node.id), human(node.memory), human(allowed),
                            human(capacity.offer ? offer.total : offer.free),
                            why_allowed(node, offer, allowed, capacity), pools_of(node, offer));
        text += '\n';
    }
    for (const auto& [size, limit] : host.slice.hugetlb_limits) {
        text += folded("  ", fmt::format("Pages of {} are limited to {} by {}", human(size),
                                         human(limit.value), limit.file));
    }
    return text;
}

template <class T>
std::string arithmetic(std::string_view heading, std::string_view result, const std::vector<Bound<T>>& bounds,
                       std::string (*show)(T), const Palette& palette) {
    const auto* winner = &*std::ranges::min_element(bounds, {}, &Bound<T>::value);
    std::string text = fmt::format("{} = {} the least of\n", palette(Ink::bold, heading), result);
    for (const auto& bound : bounds) {
        const auto line = fmt::format("{:<14}{:>12}", bound.what, show(bound.value));
        if (&bound != winner) {
            text += fmt::format("    {}\n", line);
        } else {
            text +=
                fmt::format("  {}\n{}", palette(Ink::green, "> " + line), folded("      from ", bound.file));
        }
    }
    return text;
}

}  // namespace

std::string offer_text(const Host& host, const Capacity& capacity, const Palette& palette) {
    std::string text = memory_table(host, capacity, palette) + '\n';
    text += arithmetic(fmt::format("TOTALCPU {}", capacity.cpu), cpus_text(capacity.cpu) + ',',
                       capacity.cpu_bounds, cpus_text, palette);
    const Allowed& allowed = capacity.allowed_memory;
    text += arithmetic(fmt::format("TOTALMEMORY {}", allowed.memory.kib()),
                       human(allowed.memory) + (capacity.offer ? " is allowed," : ","), allowed.bounds, human,
                       palette);
    if (capacity.limit && capacity.pools_on_top) {
        text += fmt::format("    The limit is {} plus {} of hugepages on top.\n",
                            human(capacity.limit->value), human(capacity.offered_pools()));
    }
    return capacity.offer ? text + '\n' + offer_steps(capacity, *capacity.offer, palette) : text;
}

std::string explanation(const Facts& facts, const Hardware& hardware, const Findings& findings,
                        const std::string& settings, const Palette& palette) {
    const Host& host = facts.host;
    const Capacity& capacity = facts.capacity;
    std::string text = folded("Slice          ", capacity.slice);
    if (!settings.empty()) text += fmt::format("Settings       {}\n", printable(settings));
    text += folded("Allowed CPUs   ", fmt::format("{} ({} of {})", or_none(capacity.allowed.ranges()),
                                                  capacity.allowed.size(), host.topology.online.size()));
    text += folded("Allowed nodes  ", or_none(capacity.mems.ranges()));
    std::set<std::string_view> names;
    for (const auto& finding : findings) {
        if (!finding.ignored) names.insert(finding.name);
    }
    if (!names.empty())
        text += folded("Findings       ", fmt::format("{} (see probe check)", fmt::join(names, ", ")));

    text +=
        '\n' + core_map(host.topology, hardware, owners_of(host.topology, capacity, facts.around), palette);
    return text + '\n' + offer_text(host, capacity, palette);
}

}  // namespace sliceprobe

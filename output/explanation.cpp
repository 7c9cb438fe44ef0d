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

std::string why_total(const Node& node, const ReportedNode& offer, const Capacity& capacity) {
    if (node.memory == Bytes{}) return "no memory";
    if (!capacity.mems.contains(node.id)) return "not allowed";
    if (!offer.has_pinnable_cpu) return "no CPU to pin";
    if (!offer.usable) return "held for sync";
    if (offer.total.kib() == node.memory.kib()) return "node memory";
    return capacity.limit ? "limit" : "headroom";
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
        palette(Ink::bold, fmt::format(columns, "Memory", "node", "for VMs", "free", "bound", "hugepages")) +
        '\n';
    for (std::size_t i = 0; i < capacity.nodes.size(); ++i) {
        const Node& node = host.topology.nodes[i];
        const ReportedNode& offer = capacity.nodes[i];
        text +=
            fmt::format(columns, fmt::format("  node {}", node.id), human(node.memory), human(offer.total),
                        human(offer.free), why_total(node, offer, capacity), pools_of(node, offer));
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

std::string headroom_terms(const KeptMemory& kept) {
    if (kept.total == Bytes{}) return {};
    const auto term = [](Bytes size, const std::string& what) {
        return fmt::format("      {:>10}  {}\n", human(size), what);
    };
    std::string text = fmt::format("  - {:<14}{:>12}\n", "headroom", human(kept.total));
    if (kept.step == Bytes{}) return text;
    text += term(kept.running, fmt::format("for the {} VMs that run", kept.vms));
    text += term(kept.next,
                 fmt::format("for the next two to four, at {} each", human(Bytes{kept.step.count / 2})));
    return kept.page_tables == Bytes{} ? text : text + term(kept.page_tables, "for the guests' page tables");
}

}  // namespace

std::string offer_text(const Host& host, const Capacity& capacity, const Palette& palette) {
    std::string text = memory_table(host, capacity, palette) + '\n';
    text += arithmetic(fmt::format("TOTALCPU {}", capacity.cpu), cpus_text(capacity.cpu) + ',',
                       capacity.cpu_bounds, cpus_text, palette);
    text +=
        arithmetic(fmt::format("TOTALMEMORY {}", capacity.memory.kib()),
                   human(capacity.memory) + (capacity.kept.total > Bytes{} ? ", after headroom, from" : ","),
                   capacity.memory_bounds, human, palette);
    text += headroom_terms(capacity.kept);
    if (capacity.limit && capacity.pools_on_top) {
        text += fmt::format("    The limit is {} plus {} of hugepages on top.\n",
                            human(capacity.limit->value), human(capacity.offered_pools()));
    }
    return text;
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

#include "model/findings/slice.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

namespace sliceprobe {
namespace {

void slice_absent(const Host& host, const Capacity& /*capacity*/, Findings& found) {
    const Slice& slice = host.slice;
    if (slice.exists) return;
    const auto& settings = slice.from_unit;
    const auto limits = settings.empty() ? "these are the root's limits, as systemd's unit sets none"
                                         : fmt::format("{} taken from its systemd unit and drop-ins",
                                                       fmt::join(settings, ", "));
    found.push_back(
        {"slice-absent", Severity::warning,
         fmt::format("{} does not exist yet, {}", slice.path.name(), limits),
         "Limits that anything but systemd sets later are not in the report.",
         fmt::format("systemctl add-wants slices.target {0} && systemctl start {0}", default_vm_slice)});
}

void no_usable_node(const Host& /*host*/, const Capacity& capacity, Findings& found) {
    if (!capacity.held.empty() || std::ranges::any_of(capacity.nodes, &ReportedNode::usable)) return;
    found.push_back({"no-usable-node", Severity::warning,
                     fmt::format("no allowed node ({}) has a pinnable CPU", capacity.mems.ranges()),
                     "No pinned VM fits on this host."});
}

void node_held(const Host& /*host*/, const Capacity& capacity, Findings& found) {
    if (capacity.held.empty()) return;
    found.push_back(
        {"node-held", Severity::warning,
         fmt::format("node {} was wholly reserved and offers no memory until slicectl sync has had "
                     "time to free its CPUs",
                     capacity.held.ranges()),
         "Pinned VMs get no memory there for now. This ends by itself."});
}

void split_core(const Host& host, const Capacity& capacity, Findings& found) {
    std::vector<unsigned> threads;
    for (const auto& node : host.topology.nodes) {
        for (const auto& core : node.cores) {
            const auto is_allowed = [&](unsigned cpu) { return capacity.allowed.contains(cpu); };
            if (std::ranges::any_of(core.cpus, is_allowed) && !std::ranges::all_of(core.cpus, is_allowed)) {
                threads.insert(threads.end(), core.cpus.begin(), core.cpus.end());
            }
        }
    }
    if (threads.empty()) return;
    const CpuSet split(std::move(threads));
    const CpuSet whole = capacity.allowed - split;
    found.push_back({"split-core", Severity::warning,
                     fmt::format("the slice has CPU {} but not sibling {}",
                                 (split & capacity.allowed).ranges(), (split - capacity.allowed).ranges()),
                     "VMs share a core's caches and execution units with whatever runs on the other threads.",
                     remedy_to_allow(whole.empty() ? split : whole, host.slice, capacity)});
}

void cpus_without_memory(const Host& host, const Capacity& capacity, Findings& found) {
    NodeSet withheld;
    NodeSet memoryless;
    for (const auto& node : host.topology.nodes) {
        if (capacity.mems.contains(node.id) || (node.cpus() & capacity.allowed).empty()) continue;
        (node.memory > Bytes{} ? withheld : memoryless).insert(node.id);
    }
    const auto add = [&](const NodeSet& nodes, Severity severity, const char* cause, Remedy remedy) {
        if (nodes.empty()) return;
        found.push_back({"cpus-without-memory", severity,
                         fmt::format("the slice has CPUs on node {}, {}", nodes.ranges(), cause),
                         "VMs on those CPUs use another node's memory, which is slower.", std::move(remedy)});
    };
    const bool can_grow = host.slice.path.depth() == 1;
    add(withheld, Severity::warning, "whose memory it may not use",
        can_grow ? set_to(host.slice.mems_knob, (capacity.mems | withheld).ranges()) : "");
    add(memoryless, Severity::note, "which has no memory", "");
}

void memory_without_cpus(const Host& host, const Capacity& capacity, Findings& found) {
    NodeSet withheld;
    NodeSet cpuless;
    for (const auto& node : host.topology.nodes) {
        if (!capacity.mems.contains(node.id) || !(node.cpus() & capacity.allowed).empty()) continue;
        (node.cores.empty() ? cpuless : withheld).insert(node.id);
    }
    const auto add = [&](const NodeSet& nodes, Severity severity, const char* cause, Remedy remedy) {
        if (nodes.empty()) return;
        found.push_back({"memory-without-cpus", severity,
                         fmt::format("the slice has memory on node {}, {}", nodes.ranges(), cause),
                         "Pinned VMs are not offered that memory, and the others reach it from another node.",
                         std::move(remedy)});
    };
    const NodeSet rest = capacity.mems - withheld;
    add(withheld, Severity::warning, "whose CPUs it may not use",
        rest.empty() ? "" : set_to(host.slice.mems_knob, rest.ranges()));
    add(cpuless, Severity::note, "which has no CPUs", "");
}

// What is left of the allowed nodes once their hugepage pools are set aside.
Bytes ordinary_memory(const Host& host, const Capacity& capacity) {
    Bytes memory;
    for (const auto& node : host.topology.nodes) {
        if (capacity.mems.contains(node.id)) memory += node.memory - size_of(node.pools);
    }
    return memory;
}

void limit_above_memory(const Host& host, const Capacity& capacity, Findings& found) {
    if (!capacity.limit || capacity.limit->value <= capacity.mems_memory) return;
    const Bytes fitting = ordinary_memory(host, capacity);
    found.push_back(
        {"limit-above-memory", Severity::warning,
         fmt::format("the limit is {}, but the allowed nodes have {}", human(capacity.limit->value),
                     human(capacity.mems_memory)),
         "The nodes run out before the limit applies, and the kernel may then kill outside the slice.",
         fitting > Bytes{} ? set_to(host.slice.memory_knob, std::to_string(fitting.count)) : ""});
}

void hugepages_stranded(const Host& /*host*/, const Capacity& capacity, Findings& found) {
    const Bytes pools = capacity.offered_pools();
    if (!capacity.limit || capacity.pools_on_top || pools <= capacity.limit->value) return;
    found.push_back(
        {"hugepages-stranded", Severity::warning,
         fmt::format("the usable pools hold {}, but the limit is {}", human(pools),
                     human(capacity.limit->value)),
         "oned counts hugepages as memory, so it never schedules the pages past the limit. Raise the "
         "limit, shrink the pools, or see --hugepages on-top.",
         set_to(capacity.limit->knob, std::to_string(pools.count))});
}

void hugepages_in_total(const Host& host, const Capacity& capacity, Findings& found) {
    const auto limit = capacity.limit ? std::optional(capacity.limit->value) : std::nullopt;
    const Bytes excess = capacity.memory - capped(ordinary_memory(host, capacity), limit);
    std::vector<std::string> totals;
    if (excess > Bytes{}) totals.push_back(fmt::format("{} of TOTALMEMORY", human(excess)));
    for (std::size_t i = 0; i < capacity.nodes.size(); ++i) {
        const Node& node = host.topology.nodes[i];
        const Bytes part = capacity.nodes[i].total - capped(node.memory - size_of(node.pools), limit);
        if (part > Bytes{}) totals.push_back(fmt::format("{} of node {}'s TOTAL", human(part), node.id));
    }
    if (totals.empty()) return;
    found.push_back(
        {"hugepages-in-total", Severity::note, fmt::format("hugepages make up {}", fmt::join(totals, ", ")),
         "oned cannot tell them apart, so it can admit ordinary VMs against memory they cannot have."});
}

void high_below_max(const Host& host, const Capacity& capacity, Findings& found) {
    const auto& high = host.slice.memory_high;
    if (!high || high->value >= capacity.memory) return;
    if (capacity.limit && high->value >= capacity.limit->value) return;
    found.push_back(
        {"high-below-max", Severity::warning,
         fmt::format("memory.high is {}, but {} is reported", human(high->value), human(capacity.memory)),
         "VMs stall before they reach the reported memory. Lift memory.high, or use --memory-limit high.",
         set_to(high->knob, high->knob.no_limit)});
}

void quota_below_cpus(const Host& host, const Capacity& capacity, Findings& found) {
    const auto& quota = host.slice.quota;
    if (!quota || quota->value >= 100 * capacity.allowed.size()) return;
    found.push_back({"quota-below-cpus", Severity::warning,
                     fmt::format("the quota is {}.{:02} CPUs, but {} are allowed", quota->value / 100,
                                 quota->value % 100, capacity.allowed.size()),
                     "Once the quota is spent, even pinned vCPUs stop until the next period.",
                     set_to(quota->knob, quota->knob.no_limit)});
}

}  // namespace

Remedy remedy_to_allow(const CpuSet& cpus, const Slice& slice, const Capacity& capacity) {
    const bool grows = !(cpus - capacity.allowed).empty();
    if (cpus.empty() || (grows && slice.path.depth() != 1)) return {};
    return set_to(slice.cpus_knob, cpus.ranges());
}

Findings slice_findings(const Host& host, const Capacity& capacity) {
    constexpr std::array rules{slice_absent,       no_usable_node,      node_held,
                               split_core,         cpus_without_memory, memory_without_cpus,
                               limit_above_memory, hugepages_stranded,  hugepages_in_total,
                               high_below_max,     quota_below_cpus};
    Findings found;
    for (const auto rule : rules) rule(host, capacity, found);
    return found;
}

}  // namespace sliceprobe

#include "model/findings/slice.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "model/facts/budget.hpp"

namespace sliceprobe {

bool is_for_vms(const Host& host) {
    const CgroupPath& path = host.slice.path;
    const bool in_layout =
        !path.is_root() && host.applied && host.applied->find(path.parts().front()) != nullptr;
    return is_vm_group(path) || (!is_host_group(path) && !in_layout);
}

CpuSet split_cores(const Topology& topology, const CpuSet& allowed) {
    return whole_cores(topology, whole_cores(topology, allowed) - allowed);
}

namespace rules {

void slice_absent(const Host& host, const Capacity& /*capacity*/, Found& found) {
    const Slice& slice = host.slice;
    if (slice.exists) return;
    const auto& settings = slice.from_unit;
    auto limits = settings.empty()
                      ? fmt::format("these are the root's limits{}",
                                    slice.skipped.empty() ? ", as systemd's unit sets none" : "")
                      : fmt::format("{} taken from its systemd unit and drop-ins", fmt::join(settings, ", "));
    if (!slice.skipped.empty()) limits += ", and systemd passes over " + slice.skipped.front();
    found.add(
        {fmt::format("{} does not exist yet, {}", slice.path.name(), limits),
         "Limits that anything but systemd sets later are not in the report.",
         fmt::format("systemctl add-wants slices.target {0} && systemctl start {0}", default_vm_slice)});
}

void no_usable_node(const Host& /*host*/, const Capacity& capacity, Found& found) {
    if (std::ranges::any_of(capacity.nodes, &ReportedNode::usable)) return;
    found.add({fmt::format("no allowed node ({}) has a pinnable CPU", capacity.mems.ranges()),
               "No pinned VM fits on this host."});
}

void split_core(const Host& host, const Capacity& capacity, Found& found) {
    const CpuSet split = split_cores(host.topology, capacity.allowed);
    if (split.empty()) return;
    found.add(
        {.evidence = fmt::format("the slice has CPU {} but not sibling {}",
                                 (split & capacity.allowed).ranges(), (split - capacity.allowed).ranges()),
         .consequence =
             "VMs share a core's caches and execution units with whatever runs on the other threads.",
         .choices = {
             "Give each of those cores wholly to the slice, or wholly to another. Move pinned VMs first."}});
}

void no_such_cpu(const Host& /*host*/, const Capacity& capacity, Found& found) {
    if (capacity.absent.empty()) return;
    found.add({fmt::format("isolate lists CPU {}, but there is no such CPU", capacity.absent.ranges()),
               "The list may be mistyped or another host's, and the CPUs that were meant go to VMs."});
}

void cpuless_memory(const Host& host, const Capacity& capacity, Found& found) {
    NodeSet nodes;
    Bytes size;
    for (const auto& node : host.topology.nodes) {
        if (!node.is_memory_only() || !capacity.mems.contains(node.id)) continue;
        nodes.insert(node.id);
        size += node.memory;
    }
    const Bytes counted = capacity.allowed_memory.memory - (capacity.mems_memory - size);
    if (host.slice.lists_mems || nodes.empty() || counted == Bytes{}) return;
    found.add({.evidence = fmt::format("{} of the total is on node {}, which has no CPUs", human(counted),
                                       nodes.ranges()),
               .consequence =
                   "If that is a GPU's memory, VMs are admitted against memory that is not meant for them.",
               .choices = {"Leave that node out of the slice's AllowedMemoryNodes.",
                           "If VMs may use it, as with CXL memory, list it there."}});
}

void cpus_without_memory(const Host& host, const Capacity& capacity, Found& found) {
    NodeSet withheld;
    NodeSet memoryless;
    for (const auto& node : host.topology.nodes) {
        if (capacity.mems.contains(node.id) || (node.cpus() & capacity.allowed).empty()) continue;
        (node.memory > Bytes{} ? withheld : memoryless).insert(node.id);
    }
    const auto add = [&](const NodeSet& nodes, Severity severity, const char* cause) {
        if (nodes.empty()) return;
        found.add(severity, {fmt::format("the slice has CPUs on node {}, {}", nodes.ranges(), cause),
                             "VMs on those CPUs use another node's memory, which is slower."});
    };
    add(withheld, Severity::warning, "whose memory it may not use");
    add(memoryless, Severity::note, "which has no memory");
}

void memory_without_cpus(const Host& host, const Capacity& capacity, Found& found) {
    NodeSet withheld;
    NodeSet cpuless;
    for (const auto& node : host.topology.nodes) {
        if (!capacity.mems.contains(node.id) || !(node.cpus() & capacity.allowed).empty()) continue;
        (node.cores.empty() ? cpuless : withheld).insert(node.id);
    }
    const auto add = [&](const NodeSet& nodes, Severity severity, const char* cause) {
        if (nodes.empty()) return;
        found.add(severity,
                  {fmt::format("the slice has memory on node {}, {}", nodes.ranges(), cause),
                   "Pinned VMs are not offered that memory, and the others reach it from another node."});
    };
    // A layout gives the VMs the memory of every node with CPUs, on purpose.
    add(withheld, host.applied ? Severity::note : Severity::warning, "whose CPUs it may not use");
    add(cpuless, Severity::note, "which has no CPUs");
}

void limit_above_memory(const Host& /*host*/, const Capacity& capacity, Found& found) {
    if (!capacity.limit || capacity.limit->value <= capacity.mems_memory) return;
    found.add(
        {fmt::format("the limit is {}, but the allowed nodes have {}", human(capacity.limit->value),
                     human(capacity.mems_memory)),
         "The nodes run out before the limit applies, and the kernel may then kill outside the slice."});
}

void hugepages_in_total(const Host& host, const Capacity& capacity, Found& found) {
    if (capacity.offer && !capacity.offer->whole_pools) return;
    const auto limit = capacity.limit ? std::optional(capacity.limit->value) : std::nullopt;
    const Bytes excess = capacity.memory - capped(ordinary_memory(host, capacity.mems), limit);
    std::vector<std::string> totals;
    if (excess > Bytes{}) totals.push_back(fmt::format("{} of TOTALMEMORY", human(excess)));
    for (std::size_t i = 0; i < capacity.nodes.size(); ++i) {
        const Node& node = host.topology.nodes[i];
        const Bytes part = capacity.nodes[i].total - capped(node.memory - size_of(node.pools), limit);
        if (part > Bytes{}) totals.push_back(fmt::format("{} of node {}'s TOTAL", human(part), node.id));
    }
    if (totals.empty()) return;
    found.add({fmt::format("hugepages make up {}", fmt::join(totals, ", ")),
               "oned cannot tell them apart, so it can admit ordinary VMs against memory they cannot have."});
}

void high_below_max(const Host& host, const Capacity& capacity, Found& found) {
    const auto& high = host.slice.memory_high;
    if (!high || high->value >= capacity.allowed_memory.memory) return;
    if (capacity.limit && high->value >= capacity.limit->value) return;
    if (capacity.offer) {
        found.add(Severity::note, {fmt::format("memory.high is {}, but {} is allowed", human(high->value),
                                               human(capacity.allowed_memory.memory)),
                                   "VMs would stall above memory.high, so the rest is not offered."});
        return;
    }
    found.add(
        {fmt::format("memory.high is {}, but {} is reported", human(high->value), human(capacity.memory)),
         "VMs stall before they reach the reported memory. Lift memory.high, or use --memory-limit high."});
}

void quota_below_cpus(const Host& host, const Capacity& capacity, Found& found) {
    const auto& quota = host.slice.quota;
    if (!quota || quota->value >= 100 * capacity.allowed.size()) return;
    found.add({fmt::format("the quota is {}.{:02} CPUs, but {} are allowed", quota->value / 100,
                           quota->value % 100, capacity.allowed.size()),
               "Once the quota is spent, even pinned vCPUs stop until the next period."});
}

}  // namespace rules
}  // namespace sliceprobe

#include "model/findings/oned.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sliceprobe {
namespace {

bool has_other_topology(const Topology& topology, const OnedHost& oned) {
    std::size_t differing = 0;
    std::map<unsigned, CpuSet> theirs;
    for (const auto& node : oned.nodes) theirs[node.id] = node.cpus() - oned.placeholders();
    for (const auto& node : topology.nodes) {
        differing += (node.cpus() - theirs[node.id]).size() + (theirs[node.id] - node.cpus()).size();
        theirs.erase(node.id);
    }
    for (const auto& entry : theirs) differing += entry.second.size();
    return !oned.nodes.empty() && differing * 3 > topology.online.size() + 1;
}

}  // namespace

bool compares_with_oned(const Facts& facts) {
    return facts.oned && (facts.oned_is_named || !has_other_topology(facts.host.topology, *facts.oned));
}

Granted granted_by_host(const Facts& facts) {
    const OnedHost& oned = *facts.oned;
    const Capacity& capacity = facts.capacity;
    Granted granted{.forbidden = oned.cpus() - capacity.pinnable,
                    .knows_all_cpus = true,
                    .cpu = capacity.cpu,
                    .memory = capacity.memory,
                    .overhead = facts.policy.overhead,
                    .allowed = capacity.allowed};
    granted.reservations = compare_reservations(oned, granted.forbidden);
    for (const auto& node : facts.host.topology.nodes) granted.real_cpus = granted.real_cpus | node.cpus();
    granted.pages.emplace();
    for (const auto& node : capacity.nodes) {
        granted.node_memory[node.id] = node.total;
        for (const auto& pool : node.pools) granted.pages->push_back({node.id, pool.page_size, pool.pages});
    }
    for (const auto id : ids_of(facts.around.vms)) granted.running_vms.insert(id);
    if (capacity.fullness) granted.room.for_guests = capacity.fullness->for_guests;
    if (!capacity.offer) return granted;
    granted.room.host = capacity.offer->host.capacity;
    for (std::size_t i = 0; i < capacity.nodes.size(); ++i)
        granted.room.nodes[capacity.nodes[i].id] = capacity.offer->nodes[i].capacity;
    return granted;
}

Finding pages_short_finding(const NodePages& booked, std::uint64_t pages) {
    return {.evidence = fmt::format("VMs hold {} pages of {} on node {}, which has {}", booked.pages,
                                    human(booked.page_size), booked.node, pages),
            .consequence =
                "A VM that is off now may not start again. And while PAGES is below USAGE, oned "
                "admits hugepage VMs without bound.",
            .choices = {"Grow the pool again, or undeploy VMs that use it."},
            .subject = fmt::format("{}:{}", booked.node, booked.page_size.kib())};
}

Finding stranded_pages_finding(Bytes pools, Bytes largest) {
    return {
        .evidence = fmt::format("the host has {} of hugepages, but one VM can have at most {} of them",
                                human(pools), human(largest)),
        .consequence = "oned counts hugepages as memory, and the totals have only the pages that VMs use.",
        .choices = {"If only VMs on hugepages run here, put 'hugepages = on-top' in the fleet's settings, in "
                    "a section for this host.",
                    "If ordinary VMs run here too, shrink the pools, or accept this with --ignore "
                    "hugepages-stranded."}};
}

Finding overcommit_refused_finding(const std::string& reserved) {
    return {
        .evidence = fmt::format(
            "oned overcommits the host{}, but /etc/sliceprobe/sliceprobe.conf has 'overcommit = no'",
            reserved.empty() ? " by a negative RESERVED_MEM" : " with RESERVED_MEM = " + reserved),
        .consequence =
            "The hook refuses the VMs that oned places beyond the host's room, and they end in BOOT_FAILURE.",
        .choices = {"Take that line out of the host's file.", "Or give this host a RESERVED_MEM of 0."}};
}

namespace rules {

void other_host(const Facts& facts, Found& found) {
    if (!facts.oned || compares_with_oned(facts)) return;
    found.add({fmt::format("the document is that of '{}', whose CPUs differ widely from this host's",
                           facts.oned->name),
               "It may be another host's, so nothing was compared. If it is this host's, say so with --host "
               "and its name."});
}

void totals_differ(const Facts& facts, Found& found) {
    if (!compares_with_oned(facts)) return;
    const OnedHost& oned = *facts.oned;
    const auto& offer = facts.capacity.offer;
    // The fleet's probe knows of VMs that are powered off, and read the host at another moment.
    const Bytes leeway = offer ? facts.capacity.allowed_memory.memory / 32 + one_mib * 256 : Bytes{};
    NodeBytes unbound;
    for (std::size_t i = 0; offer && i < offer->nodes.size(); ++i)
        unbound[offer->room.nodes[i].id] = offer->nodes[i].untouched;
    Granted granted = granted_by_host(facts);
    std::vector<std::string> faults;
    const auto compare = [&](const std::string& name, std::uint64_t theirs, std::uint64_t ours, Bytes gap) {
        if (std::max(theirs, ours) - std::min(theirs, ours) > gap.kib())
            faults.push_back(fmt::format("{} is {} in oned and {} here", name, theirs, ours));
    };
    compare("TOTALCPU", oned.total_cpu, granted.cpu, {});
    if (!oned.is_closed() || oned.probe_has_failed())
        compare("TOTALMEMORY", oned.total_memory.kib(), granted.memory.kib(), leeway);
    for (const auto& node : oned.nodes) {
        compare(fmt::format("node {}'s TOTAL", node.id), node.total().kib(),
                granted.node_memory[node.id].kib(), leeway + unbound[node.id]);
    }
    if (faults.empty()) return;
    found.add({fmt::to_string(fmt::join(faults, "; ")),
               "The scheduler admits VMs by oned's figures. The host has not reported since a change, lacks "
               "the probe, or runs it with other settings. 'slicectl status' on the front-end tells which."});
}

}  // namespace rules
}  // namespace sliceprobe

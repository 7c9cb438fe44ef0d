
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "model/findings/facts.hpp"
#include "model/oned/rules.hpp"

namespace sliceprobe {
namespace {

Granted granted_here(const Topology& topology, const Capacity& capacity, const OnedHost& oned) {
    Granted granted{.forbidden = compare_reservations(oned, {}).known - capacity.pinnable,
                    .knows_all_cpus = true,
                    .cpu = capacity.cpu,
                    .memory = capacity.memory};
    for (const auto& node : topology.nodes) granted.real_cpus = granted.real_cpus | node.cpus();
    granted.pages.emplace();
    for (const auto& node : capacity.nodes) {
        granted.node_memory[node.id] = node.total;
        for (const auto& pool : node.pools) granted.pages->push_back({node.id, pool.page_size, pool.pages});
    }
    if (!capacity.offer) return granted;
    granted.room.host = capacity.offer->host.capacity;
    for (std::size_t i = 0; i < capacity.nodes.size(); ++i)
        granted.room.nodes[capacity.nodes[i].id] = capacity.offer->nodes[i].capacity;
    return granted;
}

void totals_differ(const OnedHost& oned, Granted granted, Bytes leeway, Findings& found) {
    std::vector<std::string> faults;
    const auto compare = [&](const std::string& name, std::uint64_t theirs, std::uint64_t ours) {
        if (std::max(theirs, ours) - std::min(theirs, ours) > (name == "TOTALCPU" ? 0 : leeway.kib()))
            faults.push_back(fmt::format("{} is {} in oned and {} here", name, theirs, ours));
    };
    compare("TOTALCPU", oned.total_cpu, granted.cpu);
    compare("TOTALMEMORY", oned.total_memory.kib(), granted.memory.kib());
    for (const auto& node : oned.nodes) {
        compare(fmt::format("node {}'s TOTAL", node.id), node.total().kib(),
                granted.node_memory[node.id].kib());
    }
    if (faults.empty()) return;
    found.push_back(
        {"totals-differ", Severity::warning, fmt::to_string(fmt::join(faults, "; ")),
         "The scheduler admits VMs by oned's figures. The host has not reported since a change, lacks "
         "the probe, or runs it with other settings. 'slicectl status' on the front-end tells which."});
}

void pins_differ(const Facts& facts, Findings& found) {
    const Reservations reservations = compare_reservations(*facts.oned, facts.host.topology.present);
    const auto& in_oned = reservations.forbidden_by_vm;
    CpuSet given;
    for (const auto& entry : in_oned) given = given | entry.second;
    for (const auto& vm : facts.around.vms) {
        CpuSet actual;
        for (const auto& vcpu : vm.vcpus) actual = actual | vcpu.cpus;
        const auto known = std::ranges::find_if(
            in_oned, [&](const auto& entry) { return vm.name == fmt::format("one-{}", entry.first); });
        // A VM with only NODE_AFFINITY has many CPUs for each vCPU, and is in none of oned's cores.
        const bool pinned =
            facts.capacity.allowed.size() > 1 &&
            std::ranges::all_of(vm.vcpus, [](const Vcpu& vcpu) { return vcpu.cpus.size() == 1; });
        if (actual.empty() ||
            (known != in_oned.end() ? known->second == actual : !pinned || (actual - given).empty()))
            continue;
        std::erase_if(found,
                      [&](const Finding& f) { return f.name == "pin-differs" && f.subject == vm.name; });
        const std::string name = vm.name.starts_with("one-") ? "VM " + vm.name.substr(4) : vm.name;
        found.push_back(
            {.name = "pin-differs",
             .evidence = fmt::format("{} runs on CPU {}, but oned has it on {}", name, actual.ranges(),
                                     known == in_oned.end() ? "none" : known->second.ranges()),
             .consequence = "oned can pin another VM to the CPUs that this one really uses.",
             .choices = {"Power the VM off and resume it, so that it starts with oned's pins.",
                         "If OpenNebula does not run it, list its CPUs under 'isolate'."},
             .subject = vm.name});
    }
}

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

void oned_findings(const Facts& facts, Findings& found) {
    if (!facts.oned) return;
    const OnedHost& oned = *facts.oned;
    if (!facts.oned_is_named && has_other_topology(facts.host.topology, oned)) {
        found.push_back(
            {"other-host", Severity::warning,
             fmt::format("the document is that of '{}', whose CPUs differ widely from this host's",
                         oned.name),
             "It may be another host's, so nothing was compared. If it is this host's, say so with --host "
             "and its name."});
        return;
    }
    Granted granted = granted_here(facts.host.topology, facts.capacity, oned);
    granted.overhead = facts.policy.overhead;
    std::ranges::move(oned_host_findings(oned, granted), std::back_inserter(found));
    totals_differ(oned, granted, facts.capacity.leeway(), found);
    pins_differ(facts, found);
}

}  // namespace sliceprobe

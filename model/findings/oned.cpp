#include "model/findings/oned.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "model/oned/rules.hpp"

namespace sliceprobe {
namespace {

Granted granted_here(const Topology& topology, const Capacity& capacity, const OnedHost& oned) {
    Granted granted{.forbidden = compare_reservations(oned, {}).known - capacity.pinnable,
                    .knows_all_cpus = true,
                    .cpu = capacity.cpu,
                    .memory = capacity.memory};
    for (const auto& node : topology.nodes) granted.real_cpus = granted.real_cpus | node.cpus();
    for (const auto& node : capacity.nodes) granted.node_memory[node.id] = node.total;
    return granted;
}

void totals_differ(const OnedHost& oned, Granted granted, Findings& found) {
    std::vector<std::string> faults;
    const auto compare = [&](const std::string& name, std::uint64_t theirs, std::uint64_t ours) {
        if (theirs != ours) faults.push_back(fmt::format("{} is {} in oned and {} here", name, theirs, ours));
    };
    compare("TOTALCPU", oned.total_cpu, granted.cpu);
    compare("TOTALMEMORY", oned.total_memory.kib(), granted.memory.kib());
    for (const auto& node : oned.nodes) {
        compare(fmt::format("node {}'s TOTAL", node.id), node.total.kib(),
                granted.node_memory[node.id].kib());
    }
    if (faults.empty()) return;
    found.push_back(
        {"totals-differ", Severity::warning, fmt::to_string(fmt::join(faults, "; ")),
         "The scheduler admits VMs by oned's figures. The host has not reported since a change, lacks "
         "the probe, or runs it with other settings. 'slicectl status' on the front-end tells which."});
}

}  // namespace

Findings oned_findings(const Topology& topology, const Capacity& capacity, const OnedHost& oned) {
    const Granted granted = granted_here(topology, capacity, oned);
    Findings found = oned_host_findings(oned, granted);
    totals_differ(oned, granted, found);
    return found;
}

}  // namespace sliceprobe

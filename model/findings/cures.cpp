#include "model/facts/budget.hpp"
#include "model/findings/slice.hpp"
#include "model/findings/table.hpp"

namespace sliceprobe {
namespace {

Adjustment allow(const Facts& facts, const CpuSet& cpus) {
    return {facts.host.slice.cpus_knob, cpus.ranges()};
}

const Group* subject_of(const Finding& finding, const Facts& facts) {
    for (const Group* group : facts.around.all_groups()) {
        if (group->path.text() == finding.subject) return group;
    }
    return nullptr;
}

}  // namespace

namespace rules {

Cure take_lost_cpus(const Finding& finding, const Facts& facts) {
    if (finding.severity == Severity::note) return {};
    return {allow(facts, facts.capacity.allowed | facts.lost_cpus())};
}

// The VMs give the core up, and the slice that has its other threads gets all of it.
Cure hand_over_split_cores(const Finding& /*finding*/, const Facts& facts) {
    const CpuSet& allowed = facts.capacity.allowed;
    const CpuSet split = split_cores(facts.host.topology, allowed);
    Cure cure{allow(facts, allowed - split)};
    for (const auto& other : facts.around.neighbours) {
        const CpuSet halves = other.cpus & (split - allowed);
        if (other.sets_cpuset() && !halves.empty())
            cure.push_back(
                {other.cpus_knob, (other.cpus | whole_cores(facts.host.topology, halves)).ranges()});
    }
    return cure;
}

// The host's own slices give way if they have other CPUs. To any other slice, the VMs give way.
Cure part_shared_cpus(const Finding& finding, const Facts& facts) {
    const Group& other = *subject_of(finding, facts);
    if (facts.holds_vms(other)) return {};
    CpuSet spare = other.cpus - facts.capacity.allowed;
    for (const auto& third : facts.around.neighbours) {
        if (third.sets_cpuset() && !is_host_group(third.path) && !other.sets_cpuset())
            spare = spare - third.cpus;
    }
    if (is_host_group(other.path) && other.path.depth() == 1 && !spare.empty())
        return {{other.cpus_knob, spare.ranges()}};
    return other.sets_cpuset() ? Cure{allow(facts, facts.capacity.allowed - other.cpus)} : Cure{};
}

Cure drop_isolated_cpus(const Finding& /*finding*/, const Facts& facts) {
    return {allow(facts, facts.capacity.allowed - facts.around.isolated)};
}

Cure make_member(const Finding& finding, const Facts& facts) {
    return {{Knob{.file = subject_of(finding, facts)->partition->file}, "member"}};
}

// The slice gets the memory of the nodes where it has CPUs, and keeps any node that has no CPUs at all.
Cure match_nodes_to_cpus(const Finding& finding, const Facts& facts) {
    if (finding.severity == Severity::note) return {};
    const NodeSet with_cpus = nodes_of(facts.host.topology, facts.capacity.allowed);
    NodeSet nodes;
    for (const auto& node : facts.host.topology.nodes) {
        if (node.cores.empty() ? facts.capacity.mems.contains(node.id)
                               : with_cpus.contains(node.id) && node.memory > Bytes{})
            nodes.insert(node.id);
    }
    Cure cure{{facts.host.slice.mems_knob, nodes.ranges()}};
    const Bytes memory = ordinary_memory(facts.host, nodes);
    if (facts.capacity.limit && facts.capacity.limit->value > memory)
        cure.push_back(
            {facts.host.slice.memory_knob, std::to_string(std::min(memory, largest_limit(facts)).count)});
    return cure;
}

Cure lower_limit(const Finding& /*finding*/, const Facts& facts) {
    const Group* ours = limited_level(facts);
    if (ours == nullptr || !facts.host.slice.memory_max) return {};
    const Bytes fitting = std::min(largest_limit(facts), ordinary_memory(facts.host, facts.capacity.mems));
    return {{ours->memory_knob, std::to_string(fitting.count)}};
}

Cure raise_limit_to_pools(const Finding& /*finding*/, const Facts& facts) {
    if (facts.capacity.offer) return {};
    return {{facts.capacity.limit->knob, std::to_string(facts.capacity.offered_pools().count)}};
}

// Without a hard limit, the soft one is all that keeps the VMs from taking the kernel's memory.
Cure lift_high(const Finding& /*finding*/, const Facts& facts) {
    const Knob& knob = facts.host.slice.memory_high->knob;
    return facts.host.slice.memory_max ? Cure{{knob, knob.no_limit}} : Cure{};
}

Cure lift_quota(const Finding& /*finding*/, const Facts& facts) {
    const Knob& knob = facts.host.slice.quota->knob;
    return {{knob, knob.no_limit}};
}

}  // namespace rules
}  // namespace sliceprobe

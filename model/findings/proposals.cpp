#include "model/findings/budget.hpp"
#include "model/findings/slice.hpp"
#include "model/findings/table.hpp"

namespace sliceprobe {
namespace {

using Proposals = std::vector<Proposal>;

Adjustment allow(const Facts& facts, const CpuSet& cpus) {
    return {facts.host.slice.cpus_knob, cpus.ranges()};
}

const Group* subject_of(const Finding& finding, const Facts& facts) {
    for (const auto* groups : {&facts.around.lineage, &facts.around.neighbours, &facts.around.others}) {
        for (const auto& group : *groups) {
            if (group.path.text() == finding.subject) return &group;
        }
    }
    return nullptr;
}

Proposals change_nodes(const Finding& finding, const Facts& facts, bool widens) {
    if (finding.severity == Severity::note) return {};
    const NodeSet with_cpus = nodes_of(facts.host.topology, facts.capacity.allowed);
    NodeSet nodes;
    for (const auto& node : facts.host.topology.nodes) {
        const bool has = facts.capacity.mems.contains(node.id);
        const bool fits = with_cpus.contains(node.id) && node.memory > Bytes{};
        if (widens ? has || fits : has && (fits || node.cores.empty())) nodes.insert(node.id);
    }
    const Adjustment mems{facts.host.slice.mems_knob, nodes.ranges()};
    Capacity narrowed{.mems = nodes};
    return {{mems},
            {mems,
             {facts.host.slice.memory_knob,
              std::to_string(std::min(ordinary_memory(facts.host, narrowed), largest_limit(facts)).count)}}};
}

}  // namespace

namespace rules {

Proposals take_lost_cpus(const Finding& finding, const Facts& facts) {
    if (finding.severity == Severity::note) return {};
    return {{allow(facts, facts.capacity.allowed | facts.lost_cpus())}};
}

Proposals mend_split_core(const Finding& /*finding*/, const Facts& facts) {
    const CpuSet& allowed = facts.capacity.allowed;
    const CpuSet split = split_cores(facts.host.topology, allowed);
    Proposal hand_over{allow(facts, allowed - split)};
    for (const auto& other : facts.around.neighbours) {
        const CpuSet halves = other.cpus & (split - allowed);
        if (other.sets_cpuset() && !halves.empty())
            hand_over.push_back(
                {other.cpus_knob, (other.cpus | whole_cores(facts.host.topology, halves)).ranges()});
    }
    if (facts.around.neighbours.empty() || !(split - allowed - facts.lost_cpus()).empty()) return {hand_over};
    return {{allow(facts, allowed | split)}, hand_over};
}

Proposals part_shared_cpus(const Finding& finding, const Facts& facts) {
    const Group* other = subject_of(finding, facts);
    if (other == nullptr || facts.holds_vms(*other)) return {};
    Proposals proposals;
    if (is_host_group(other->path) && other->path.depth() == 1) {
        CpuSet spare = other->cpus - facts.capacity.allowed;
        for (const auto& third : facts.around.neighbours) {
            if (third.sets_cpuset() && !is_host_group(third.path) && !other->sets_cpuset())
                spare = spare - third.cpus;
        }
        proposals.push_back({{other->cpus_knob, spare.ranges()}});
    }
    if (other->sets_cpuset()) proposals.push_back({allow(facts, facts.capacity.allowed - other->cpus)});
    return proposals;
}

Proposals drop_isolated_cpus(const Finding& /*finding*/, const Facts& facts) {
    return {{allow(facts, facts.capacity.allowed - facts.around.isolated)}};
}

Proposals make_member(const Finding& finding, const Facts& facts) {
    return {{{Knob{.file = subject_of(finding, facts)->partition->file}, "member"}}};
}

Proposals allow_nodes_with_cpus(const Finding& finding, const Facts& facts) {
    return change_nodes(finding, facts, true);
}

Proposals drop_nodes_without_cpus(const Finding& finding, const Facts& facts) {
    return change_nodes(finding, facts, false);
}

Proposals lower_limit(const Finding& /*finding*/, const Facts& facts) {
    const Group* ours = limited_level(facts);
    if (ours == nullptr || !facts.host.slice.memory_max) return {};
    const Bytes fitting = std::min(largest_limit(facts), ordinary_memory(facts.host, facts.capacity));
    return {{{ours->memory_knob, std::to_string(fitting.count)}}};
}

Proposals raise_limit_to_pools(const Finding& /*finding*/, const Facts& facts) {
    if (facts.capacity.offer) return {};
    return {{{facts.capacity.limit->knob, std::to_string(facts.capacity.offered_pools().count)}}};
}

// Without a hard limit, the soft one is all that keeps the VMs from taking the kernel's memory.
Proposals lift_high(const Finding& /*finding*/, const Facts& facts) {
    const Knob& knob = facts.host.slice.memory_high->knob;
    return facts.host.slice.memory_max ? Proposals{{{knob, knob.no_limit}}} : Proposals{};
}

Proposals lift_quota(const Finding& /*finding*/, const Facts& facts) {
    const Knob& knob = facts.host.slice.quota->knob;
    return {{{knob, knob.no_limit}}};
}

}  // namespace rules
}  // namespace sliceprobe

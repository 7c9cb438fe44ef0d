#include "model/facts/budget.hpp"

#include <fmt/format.h>

#include "model/capacity/taking.hpp"

namespace sliceprobe {
namespace {

Bytes taken_by_others(const Facts& facts) {
    Bytes sum;
    for (const auto& term : taken_beside_vms(facts)) sum += term.second;
    return sum;
}

}  // namespace

const Group* limited_level(const Facts& facts) {
    const auto level = std::ranges::find_if(
        facts.around.lineage, [](const Group& group) { return group.own_memory_limit.has_value(); });
    return level == facts.around.lineage.end() ? facts.own_group() : &*level;
}

// Slices inside the VMs' outermost limit are already part of that limit, so they are left out.
std::vector<std::pair<std::string, Bytes>> taken_beside_vms(const Facts& facts) {
    std::vector<std::pair<std::string, Bytes>> terms;
    const Group* ours = limited_level(facts);
    if (ours == nullptr) return terms;
    for (const auto& other : facts.around.neighbours) {
        if (other.path.depth() <= ours->path.depth())
            terms.emplace_back(other.path.name(), taken_by(other, facts.host));
    }
    Bytes pools;
    for (const auto& node : facts.host.topology.nodes) pools += size_of(node.pools);
    if (!facts.host.slice.hugepages_charged) terms.emplace_back("hugepages", pools);
    std::erase_if(terms, [](const auto& term) { return term.second == Bytes{}; });
    return terms;
}

Bytes taken_in_all(const Facts& facts) {
    const Group* ours = limited_level(facts);
    return taken_by_others(facts) + (ours == nullptr ? Bytes{} : ours->own_memory_limit.value_or(Bytes{}));
}

Bytes ordinary_memory(const Host& host, const NodeSet& nodes) {
    Bytes memory;
    for (const auto& node : host.topology.nodes) {
        if (nodes.contains(node.id)) memory += node.memory - size_of(node.pools);
    }
    return memory;
}

Bytes largest_limit(const Facts& facts) {
    const Topology& topology = facts.host.topology;
    return (topology.memory - taken_by_others(facts) - kernel_reserve(topology)).rounded_down_to(Bytes{4096});
}

std::vector<std::string> ways_to_more_memory(const Facts& facts, const Group& other) {
    const std::string name = other.path.name();
    const bool in_layout = facts.host.applied && facts.host.applied->find(name) != nullptr;
    return {in_layout ? fmt::format("Raise 'memory' under [{}] in the layout, and run 'slicectl apply'. It "
                                    "refuses what the VMs cannot spare.",
                                    name)
                      : fmt::format("Raise the MemoryMax of {}. The VMs are then offered less, so see with "
                                    "'probe explain' what they can spare.",
                                    name),
            "Or make its services take less. 'systemd-cgtop -m' shows which holds most."};
}

Bytes promised_memory(const Facts& facts) {
    const OverheadEstimate& estimate = facts.policy.overhead;
    const bool charged = facts.host.slice.hugepages_charged;
    Bytes running;
    for (const auto& vm : facts.around.vms) {
        if (facts.host.slice.path.holds(vm.cgroup) && !vm.is_container)
            running += estimate.full_charge(vm, charged);
    }
    if (!facts.oned || facts.oned->allocated_memory == Bytes{}) return running;
    const Bytes guests = facts.oned->allocated_memory - (charged ? Bytes{} : facts.oned->allocated_hugepages);
    return std::max(running, guests + estimate.page_tables(guests) +
                                 estimate.fixed(1) * std::max<std::uint64_t>(facts.oned->vm_ids.size(), 1));
}

}  // namespace sliceprobe

#include "model/findings/budget.hpp"

#include <fmt/format.h>

namespace sliceprobe {

// A limit covers all that lies below it, so the count stops at the slice's outermost limit.
Budget budget_of(const Facts& facts) {
    Budget budget;
    for (const auto& group : facts.around.lineage) {
        budget.ours = &group;
        if (group.own_memory_limit) break;
    }
    if (budget.ours == nullptr) return budget;
    const auto count = [&](const std::string& name, std::optional<Bytes> size) {
        if (size.value_or(Bytes{}) > Bytes{})
            budget.terms.push_back(fmt::format("{} {}", name, human(*size)));
        return size.value_or(Bytes{});
    };
    const Bytes own = count(budget.ours->path.name(), budget.ours->own_memory_limit);
    for (const auto& other : facts.around.neighbours) {
        if (other.path.depth() <= budget.ours->path.depth())
            budget.others += count(other.path.name(), other.own_memory_limit);
    }
    Bytes pools;
    for (const auto& node : facts.host.topology.nodes) pools += size_of(node.pools);
    if (!facts.host.slice.hugepages_charged) budget.others += count("hugepages", pools);
    budget.sum = own + budget.others;
    return budget;
}

Bytes promised_memory(const Facts& facts) {
    const OverheadEstimate& estimate = facts.policy.overhead;
    const bool charged = facts.host.slice.hugepages_charged;
    Bytes running;
    for (const auto& vm : facts.around.vms) {
        if (facts.host.slice.path.holds(vm.cgroup)) running += estimate.full_charge(vm, charged);
    }
    if (!facts.oned || facts.oned->allocated_memory == Bytes{}) return running;
    const Bytes guests = facts.oned->allocated_memory - (charged ? Bytes{} : facts.oned->allocated_hugepages);
    return std::max(running, guests + estimate.page_tables(guests) +
                                 estimate.fixed(1) * std::max<std::uint64_t>(facts.oned->vm_ids.size(), 1));
}

}  // namespace sliceprobe

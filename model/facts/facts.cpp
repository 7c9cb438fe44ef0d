#include "model/facts/facts.hpp"

namespace sliceprobe {

std::vector<const Group*> Facts::slices() const {
    std::vector<const Group*> all;
    if (own_group() != nullptr) all.push_back(own_group());
    for (const auto& group : around.neighbours) all.push_back(&group);
    return all;
}

bool Facts::holds_vms(const Group& group) const {
    return is_vm_group(group.path) ||
           std::ranges::any_of(around.vms, [&](const Vm& vm) { return group.path.holds(vm.cgroup); });
}

CpuSet Facts::pinned_cpus() const {
    const CpuSet balanced = capacity.allowed - around.isolated;
    std::vector<unsigned> pinned;
    for (const auto& vm : around.vms) {
        if (host.slice.path.holds(vm.cgroup))
            std::ranges::copy(vm.pinned_cpus(balanced), std::back_inserter(pinned));
    }
    return CpuSet(std::move(pinned)) | pinned_in_oned();
}

CpuSet Facts::pinned_in_oned() const {
    std::vector<unsigned> pinned;
    if (!oned) return {};
    for (const auto& [vm, cpus] : oned->pins_among(capacity.allowed))
        std::ranges::copy(cpus, std::back_inserter(pinned));
    return CpuSet(std::move(pinned));
}

CpuSet Facts::lost_cpus() const {
    CpuSet lost = capacity.ignored - around.isolated;
    for (const Group* group : around.all_groups()) {
        if (group->path != host.slice.path && group->path.text() != "/init.scope") lost = lost - group->cpus;
    }
    return lost;
}

CpuSet Facts::unbalanced_cpus() const {
    CpuSet unbalanced = around.isolated;
    // On v1 a CPU is balanced if any cpuset that has it says so. On v2 the nearest partition decides.
    CpuSet balanced = around.root_balances_load ? host.topology.online : CpuSet{};
    for (const auto& group : around.lineage) {
        if (group.is_partition())
            balanced = group.partition->value == "root" ? host.topology.online : CpuSet{};
    }
    for (const Group* group : around.all_groups()) {
        if (group->balances_load.value_or(false)) balanced = balanced | group->cpus;
    }
    return (capacity.allowed & unbalanced) | (capacity.allowed - balanced);
}

}  // namespace sliceprobe

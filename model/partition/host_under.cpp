#include "model/partition/plan.hpp"

namespace sliceprobe {
namespace {

constexpr const char* by_layout = "the layout";

// On v2, a cpuset that its parent cannot serve gets the parent's.
CpuSet within_parent(const CpuSet& own, const CpuSet& parent) {
    return (own & parent).empty() ? parent : own & parent;
}

Group& group_for(const Portion& portion, Surroundings& around) {
    const CgroupPath path = CgroupPath().child(portion.name);
    for (auto* groups : {&around.lineage, &around.neighbours, &around.others}) {
        if (const auto group = std::ranges::find(*groups, path, &Group::path); group != groups->end())
            return *group;
    }
    if (portion.name == "init.scope") return around.others.emplace_back(Group{.path = path});
    return (portion.name == default_vm_slice ? around.lineage : around.neighbours)
        .emplace_back(Group{.path = path});
}

void set_group(Group& group, const Portion& portion, const CpuSet& online) {
    group.stopped = false;
    group.own_cpus = portion.cpus;
    group.cpus = within_parent(portion.cpus, online);
    group.own_mems = portion.mems;
    group.own_memory_limit = portion.memory_max;
    UnitSettings& unit = group.configured;
    unit.cpus.reset();
    unit.mems.reset();
    unit.memory_max.reset();
    unit.has_files = true;
    if (!portion.cpus.empty()) unit.cpus = {portion.cpus, by_layout};
    if (!portion.mems.empty()) unit.mems = {portion.mems, by_layout};
    if (portion.memory_max) unit.memory_max = {*portion.memory_max, by_layout};
}

// What runs in a slice follows its CPUs.
void move_contents(const CgroupPath& slice, const CpuSet& had, const CpuSet& has, Surroundings& around) {
    for (auto& group : around.others) {
        if (group.path != slice && slice.holds(group.path)) group.cpus = within_parent(group.own_cpus, has);
    }
    for (auto& vm : around.vms) {
        for (auto& [cpus, asked] : vm.affinities) {
            const bool is_free = asked.empty() && (had - around.isolated - cpus).empty();
            if (slice.holds(vm.cgroup))
                cpus = is_free ? has : within_parent(asked.empty() ? cpus : asked, has);
        }
    }
    for (auto& thread : around.threads) {
        if (slice.holds(thread.cgroup)) thread.cpus = within_parent(thread.cpus, has);
    }
}

void set_vm_slice(Slice& slice, const Portion& portion, const CpuSet& online) {
    slice.exists = true;
    slice.from_unit.clear();
    slice.skipped.clear();
    slice.cpus = {within_parent(portion.cpus, online), by_layout};
    slice.lists_mems = !portion.mems.empty();
    slice.mems.reset();
    slice.memory_max.reset();
    if (!portion.mems.empty()) slice.mems = {portion.mems, by_layout};
    if (portion.memory_max)
        slice.memory_max = {*portion.memory_max, by_layout, {portion.name, "MemoryMax", "", "infinity"}};
}

void set_pool(Facts& facts, const NodePages& wanted) {
    const auto node = std::ranges::find(facts.host.topology.nodes, wanted.node, &Node::id);
    if (node == facts.host.topology.nodes.end()) return;
    auto pool = std::ranges::lower_bound(node->pools, wanted.page_size, {}, &HugepagePool::page_size);
    if (pool == node->pools.end() || pool->page_size != wanted.page_size)
        pool = node->pools.insert(pool, {wanted.page_size});
    if (auto& available = facts.around.available) available = *available + pool->size() - wanted.size();
    const auto used = pool->pages - std::min(pool->pages, pool->free);
    *pool = {wanted.page_size, wanted.pages, wanted.pages - std::min(wanted.pages, used)};
}

}  // namespace

Facts host_under(const Facts& facts, const std::vector<Portion>& slices, const std::vector<NodePages>& pools,
                 const std::optional<Applied>& applied) {
    Facts after = facts;
    const CpuSet& online = facts.host.topology.online;
    after.host.applied = applied;
    after.host.applied_trouble.clear();
    after.host.neighbours = under_layout(facts.host.neighbours, slices, facts.host.slice.path);
    for (const auto& portion : slices) {
        Group& group = group_for(portion, after.around);
        const CpuSet had = group.cpus;
        set_group(group, portion, online);
        move_contents(group.path, had, group.cpus, after.around);
        if (portion.name == default_vm_slice) set_vm_slice(after.host.slice, portion, online);
    }
    for (const auto& pool : pools) set_pool(after, pool);
    if (applied) after.around.stray_helpers.clear();
    if (applied && applied->steers_interrupts) {
        after.around.workqueue_cpus = applied->find("system.slice")->cpus;
        std::erase_if(after.around.interrupts, [](const Interrupt& each) { return !each.belongs_there(); });
    }
    after.capacity = reconcile(after.host, after.policy);
    return after;
}

}  // namespace sliceprobe

#include "model/facts/harm.hpp"

#include <fmt/format.h>

#include "model/capacity/load.hpp"
#include "model/facts/budget.hpp"
#include "model/facts/domains.hpp"
#include "model/facts/ties.hpp"

namespace sliceprobe {
namespace {

const Group* group_at(const Surroundings& around, const CgroupPath& path) {
    for (const auto* groups : {&around.lineage, &around.neighbours}) {
        if (const auto group = std::ranges::find(*groups, path, &Group::path); group != groups->end())
            return &*group;
    }
    return nullptr;
}

const HugepagePool* pool_of(const Node& node, Bytes page_size) {
    const auto pool = std::ranges::find(node.pools, page_size, &HugepagePool::page_size);
    return pool == node.pools.end() ? nullptr : &*pool;
}

/// Both hosts have the same nodes.
struct Judge {
    const Facts& before;
    const Facts& after;
    Room room_before = room_of(before.host);
    Room room_after = room_of(after.host);
    std::vector<Harm> harms = {};

    template <class... Values>
    void add(Harm::Kind kind, fmt::format_string<Values...> text, Values&&... values) {
        harms.push_back({kind, fmt::format(text, std::forward<Values>(values)...)});
    }

    // On cgroup v2, a thread that is pinned to several CPUs goes on running while any of them is left.
    CpuSet lost_by(const CpuSet& list, const CpuSet& had, const CpuSet& has) const {
        const bool goes_on = !before.around.cpusets_on_v1 && !(list & has).empty();
        return goes_on ? CpuSet{} : (list & had) - has;
    }

    /// Returns the CPUs of its vCPUs that it has named.
    CpuSet pins_of(const Vm& vm, const std::string& slice, const CpuSet& had, const CpuSet& has,
                   const NodeSet& lost_nodes) {
        const CpuSet& isolated = before.around.isolated;
        const CpuSet balanced = isolated.empty() ? had : had - isolated;
        CpuSet taken;
        for (const auto& affinity : vm.affinities) {
            if (affinity.is_narrower_than(balanced)) taken = taken | lost_by(affinity.cpus, had, has);
        }
        for (const auto& [thread, cpus] : vm.helper_pins) {
            const CpuSet lost = cpus.includes(had) ? CpuSet{} : lost_by(cpus, had, has) - taken;
            if (lost.empty()) continue;
            add(Harm::Kind::takes,
                "the {} of {} is pinned to CPU {}, which {} would lose; {}move the VM first", thread, vm.name,
                lost.ranges(), slice, thread == "emulator" ? "change EMULATOR_CPUS and " : "");
        }
        if (!taken.empty()) {
            add(Harm::Kind::takes, "{} is pinned to CPU {}, which {} would lose; move the VM first", vm.name,
                taken.ranges(), slice);
        }
        if (const NodeSet nodes = vm.bound_nodes & lost_nodes; !nodes.empty()) {
            add(Harm::Kind::takes,
                "{} has its memory bound to node {}, which {} would lose; move the VM first", vm.name,
                nodes.ranges(), slice);
        }
        return taken;
    }

    void pins() {
        const CgroupPath& slice = before.host.slice.path;
        CpuSet in_oned = before.pinned_in_oned() - after.capacity.allowed;
        for (const auto& vm : before.around.vms) {
            if (slice.holds(vm.cgroup)) {
                in_oned = in_oned - pins_of(vm, slice.name(), before.capacity.allowed, after.capacity.allowed,
                                            before.capacity.mems - after.capacity.mems);
            }
            for (const auto& group : before.around.neighbours) {
                const Group* then = group_at(after.around, group.path);
                if (then == nullptr || !group.path.holds(vm.cgroup)) continue;
                const bool narrows = !then->own_mems.empty() && then->own_mems != group.own_mems;
                pins_of(vm, group.path.name(), group.cpus, then->cpus,
                        narrows ? vm.bound_nodes - then->own_mems : NodeSet{});
            }
        }
        if (!in_oned.empty()) {
            add(Harm::Kind::takes, "oned has pinned a VM to CPU {}, which {} would lose", in_oned.ranges(),
                slice.name());
        }
    }

    void limits() {
        for (const auto* groups : {&before.around.lineage, &before.around.neighbours}) {
            for (const auto& group : *groups) {
                const Group* then = group_at(after.around, group.path);
                if (then == nullptr || !then->own_memory_limit) continue;
                const Bytes limit = *then->own_memory_limit;
                const Bytes unreclaimable = group.unreclaimable.value_or(Bytes{});
                if (limit >= std::min(unreclaimable, group.own_memory_limit.value_or(unreclaimable)))
                    continue;
                add(Harm::Kind::takes,
                    "{} holds {} that the kernel cannot reclaim, which is more than its new limit of {}",
                    group.path.name(), human_beside(unreclaimable, limit),
                    human_beside(limit, unreclaimable));
            }
        }
    }

    void memory_of_vms() {
        const Bytes left = room_after.ordinary();
        const auto limit = [](const Room& room) { return room.under_limit.value_or(beyond_any_memory); };
        const bool limit_sinks = limit(room_after) < std::min(limit(room_before), promised_memory(before));
        if (left >= room_before.ordinary() && !limit_sinks) return;
        const Group* ours = limited_level(before);
        const Bytes unreclaimable = ours == nullptr ? Bytes{} : ours->unreclaimable.value_or(Bytes{});
        if (const Bytes nodes = ordinary_memory(after.host, after.capacity.mems);
            nodes < unreclaimable && !before.host.slice.hugepages_charged) {
            add(Harm::Kind::takes, "the VMs hold {}, but their nodes would have {} outside the pools",
                human_beside(unreclaimable, nodes), human_beside(nodes, unreclaimable));
        } else if (const Bytes promised = promised_memory(before);
                   left < promised && !before.is_overcommitted()) {
            add(Harm::Kind::promised,
                "the running VMs need {} once they touch all their memory, but would be left {}",
                human_beside(promised, left), human_beside(left, promised));
        }
    }

    void memory_of_vms_elsewhere() {
        for (const auto& group : before.around.neighbours) {
            const Group* then = group_at(after.around, group.path);
            if (then == nullptr || !then->own_memory_limit) continue;
            Bytes promised;
            for (const auto& vm : before.around.vms) {
                if (group.path.holds(vm.cgroup))
                    promised += before.policy.overhead.full_charge(vm, before.host.slice.hugepages_charged);
            }
            const Bytes left = *then->own_memory_limit;
            if (left >= capped(promised, group.own_memory_limit)) continue;
            add(Harm::Kind::promised,
                "the VMs in {} need {} once they touch all their memory, but would be left {}",
                group.path.name(), human_beside(promised, left), human_beside(left, promised));
        }
    }

    // The kernel kills when the nodes of a bound VM are full, whatever the slice has left.
    void memory_of_bound_vms() {
        std::vector<Vm> vms;
        std::ranges::copy_if(before.around.vms, std::back_inserter(vms),
                             [&](const Vm& vm) { return before.host.slice.path.holds(vm.cgroup); });
        for (const auto& set : bound_sets(occupancy_of(vms, room_before, before.policy.overhead,
                                                       before.host.slice.hugepages_charged))) {
            const Bytes needed = set.bound + set.unbound;
            const Bytes left = room_after.ordinary_on(set.nodes);
            if (left >= std::min(needed, room_before.ordinary_on(set.nodes))) continue;
            add(Harm::Kind::promised, "the VMs on node {} need {} there, but would be left {}",
                set.nodes.ranges(), human_beside(needed, left), human_beside(left, needed));
        }
    }

    void pool(const Node& node, const HugepagePool& had, std::uint64_t pages) {
        const auto used = had.pages - std::min(had.pages, had.free);
        if (pages < used) {
            return add(Harm::Kind::takes, "{} pages of {} are in use on node {}, which would have {}", used,
                       human(had.page_size), node.id, pages);
        }
        const auto of_others = [&](const Host& host) {
            return host.applied ? host.applied->pages_of_others(host.slice.path, node.id, had.page_size) : 0;
        };
        const auto of_vms =
            used - std::min(used, pages_in(before.host.pages_outside, node.id, had.page_size));
        const auto left = pages - std::min(pages, of_others(after.host));
        if (left >= of_vms || left >= had.pages - std::min(had.pages, of_others(before.host))) return;
        add(Harm::Kind::takes,
            "VMs hold {} pages of {} on node {}, but would be left {}; give {} its own hugepages in the "
            "layout",
            of_vms, human(had.page_size), node.id, left, default_vm_slice);
    }

    void pools() {
        for (std::size_t i = 0; i < before.host.topology.nodes.size(); ++i) {
            const Node& node = before.host.topology.nodes[i];
            const Node& then = after.host.topology.nodes[i];
            for (const auto& had : node.pools) pool(node, had, pool_of(then, had.page_size)->pages);
        }
    }

    void crowding() {
        CpuSet own = after.capacity.allowed;
        for (const auto& other : after.around.neighbours)
            own = other.sets_cpuset() && other.cpus != after.host.topology.online ? own - other.cpus : own;
        if (own.empty() && after.capacity.allowed != before.capacity.allowed)
            add(Harm::Kind::crowds, "the VMs would share each of their CPUs with another slice");
        const Bytes sum = taken_in_all(after);
        if (sum > taken_in_all(before) &&
            sum + kernel_reserve(after.host.topology) > after.host.topology.memory)
            add(Harm::Kind::crowds, "limits of {} in all would leave the kernel too little", human(sum));
    }
};

}  // namespace

std::vector<Harm> harm(const Facts& before, const Facts& after) {
    Judge judge{before, after};
    judge.pins();
    for (auto& sentence : stranded_by(before, after))
        judge.harms.push_back({Harm::Kind::takes, std::move(sentence)});
    judge.limits();
    judge.memory_of_vms();
    judge.memory_of_vms_elsewhere();
    judge.memory_of_bound_vms();
    judge.pools();
    std::ranges::move(harm_to_domains(before, after), std::back_inserter(judge.harms));
    judge.crowding();
    return std::move(judge.harms);
}

}  // namespace sliceprobe

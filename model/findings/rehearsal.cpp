#include "model/findings/rehearsal.hpp"

#include "base/id_list.hpp"

namespace sliceprobe {
namespace {

// set-property writes 50-PROPERTY.conf, and a drop-in with a later name wins at the next reload.
template <class T>
bool outlasts(const Knob& knob, std::optional<Sourced<T>>& configured, std::optional<T> value) {
    const std::string file = configured ? configured->file.substr(configured->file.rfind('/') + 1) : "";
    if (configured &&
        (knob.unit.empty() || (file.ends_with(".conf") && file > "50-" + knob.property + ".conf")))
        return false;
    configured.reset();
    if (value && !knob.unit.empty()) configured = {*value, "50-" + knob.property + ".conf"};
    return true;
}

bool set_slice_cpus(Facts& facts, const CpuSet& cpus) {
    const CpuSet before = facts.capacity.allowed;
    // A parent may withhold what is added.
    if (!(cpus - before).empty() && facts.host.slice.path.depth() != 1) return false;
    facts.host.slice.cpus = {cpus, ""};
    for (auto& vm : facts.around.vms) {
        for (auto& affinity : vm.affinities) {
            if (facts.host.slice.path.holds(vm.cgroup) && affinity.cpus == before &&
                affinity.asked.size() != 1)
                affinity = {cpus};
        }
    }
    return true;
}

// None where the adjustment is not about this group.
std::optional<bool> adjust_group(Facts& facts, Group& group, const Adjustment& adjustment) {
    const auto& [knob, value] = adjustment;
    Slice& slice = facts.host.slice;
    if (group.partition && knob.file == group.partition->file) {
        group.partition.reset();
        return true;
    }
    if (knob == group.cpus_knob) {
        group.cpus = group.own_cpus = typed_list<CpuSet>(value, {});
        // Either would move other groups' CPUs too.
        const auto is_below = [&](const Group& other) {
            return group.path.holds(other.path) && !(other.cpus - group.cpus).empty();
        };
        if (group.is_partition() || std::ranges::any_of(facts.around.others, is_below)) return false;
        return outlasts(knob, group.configured.cpus, {group.cpus}) &&
               (group.path != slice.path || set_slice_cpus(facts, group.cpus));
    }
    const auto is = [&knob = knob](const Knob& other) {
        return knob.unit == other.unit && knob.property == other.property && knob.file == other.file;
    };
    if (!is(group.memory_knob)) return std::nullopt;
    group.own_memory_limit = Bytes{std::stoull(value)};
    slice.memory_max.reset();
    for (const auto& level : facts.around.lineage) {
        if (level.own_memory_limit &&
            (!slice.memory_max || *level.own_memory_limit < slice.memory_max->value))
            slice.memory_max = {*level.own_memory_limit, "", level.memory_knob};
    }
    return *group.own_memory_limit > Bytes{} &&
           outlasts(knob, group.configured.memory_max, group.own_memory_limit);
}

bool adjust(Facts& facts, const Adjustment& adjustment) {
    for (auto* groups : {&facts.around.lineage, &facts.around.neighbours, &facts.around.others}) {
        for (auto& group : *groups) {
            if (const auto done = adjust_group(facts, group, adjustment)) return *done;
        }
    }
    const auto& [knob, value] = adjustment;
    Slice& slice = facts.host.slice;
    if (facts.around.lineage.empty()) return false;
    Group& own = facts.around.lineage.back();
    if (knob == slice.mems_knob) {
        own.own_mems = typed_list<NodeSet>(value, {});
        slice.mems = {own.own_mems, ""};
        slice.lists_mems = true;
        return ((own.own_mems - facts.capacity.mems).empty() || slice.path.depth() == 1) &&
               outlasts(knob, own.configured.mems, {own.own_mems});
    }
    // A soft limit or a quota above the slice holds others too.
    if (slice.memory_high && knob == slice.memory_high->knob &&
        std::exchange(own.own_memory_high, std::nullopt) == slice.memory_high->value) {
        slice.memory_high.reset();
        return outlasts(knob, own.configured.memory_high, {});
    }
    if (slice.quota && knob == slice.quota->knob &&
        std::exchange(own.own_quota, std::nullopt) == slice.quota->value) {
        slice.quota.reset();
        return outlasts(knob, own.configured.quota, {});
    }
    return false;
}

}  // namespace

std::optional<Facts> rehearse(Facts facts, const Adjustment& adjustment) {
    const bool empties = adjustment.value.empty() && adjustment.knob.property != "CPUQuota";
    if (empties || adjustment.command().empty() || !adjust(facts, adjustment)) return std::nullopt;
    facts.capacity = reconcile(facts.host, facts.policy);
    return facts;
}

}  // namespace sliceprobe

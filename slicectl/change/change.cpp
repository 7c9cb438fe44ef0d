#include "slicectl/change/change.hpp"

#include <algorithm>

#include "model/host/drift.hpp"

namespace sliceprobe {
namespace {

template <class Map>
typename Map::mapped_type value_in(const Map& map, const typename Map::key_type& key) {
    const auto entry = map.find(key);
    return entry == map.end() ? typename Map::mapped_type{} : entry->second;
}

template <class Kind, class Map>
void add_where_present(const Map& now, const Map& wanted, Changes& changes) {
    for (const auto& [key, after] : wanted) {
        if (const auto before = now.find(key); before != now.end() && before->second != after)
            changes.emplace_back(Kind{key, before->second, after});
    }
}

template <class Kind, class Map>
void add_where_different(const Map& now, const Map& wanted, Changes& changes) {
    for (const auto& [key, after] : wanted) {
        if (auto before = value_in(now, key); before != after)
            changes.emplace_back(Kind{key, std::move(before), after});
    }
}

// The kernel cannot always empty a cpuset, and one that names all there is comes to the same.
template <class Set>
void add_cpuset(const std::string& slice, const Set& before, const Set& after, const Set& all,
                Changes& changes) {
    if (before != after && !(after.empty() && (all - before).empty()))
        changes.emplace_back(CpusetChange<Set>{slice, before, after, all});
}

void add_slice(const std::string& name, const SliceState& before, const SliceState& after, const CpuSet& cpus,
               const NodeSet& nodes, Changes& changes) {
    if (!before.running && !after.running) return;
    add_cpuset(name, before.cpus, after.cpus, cpus, changes);
    add_cpuset(name, before.mems, after.mems, nodes, changes);
    if (!is_same_limit(before.memory_max, after.memory_max))
        changes.emplace_back(LimitChange{name, before.memory_max, after.memory_max});
    if (before.running != after.running) changes.emplace_back(RunChange{name, before.running, after.running});
}

enum class Phase {
    stop_timer,
    shrink_pools,  // This frees memory for the limits and the pools that grow.
    make_folders,
    give_modes,
    files,
    take_modes,
    remove_folders,
    helpers,  // Before their old slice gets its limit.
    slices,
    reload,
    units,
    pins,
    grow_pools,
    balancer,  // Or it would move the interrupts again.
    interrupts,
};

// A shim replaces a stock probe, whose execute bits are taken away. So that one of the two always runs, bits
// are given before the files change, and taken afterwards.
Phase phase_of(const Change& change) {
    return std::visit(
        EachKind{
            [](const FolderChange& c) { return c.after ? Phase::make_folders : Phase::remove_folders; },
            [](const FileChange&) { return Phase::files; },
            [](const ModeChange& c) { return c.after > c.before ? Phase::give_modes : Phase::take_modes; },
            []<class Set>(const CpusetChange<Set>&) { return Phase::slices; },
            [](const LimitChange&) { return Phase::slices; }, [](const RunChange&) { return Phase::units; },
            [](const PoolChange& c) { return c.after < c.before ? Phase::shrink_pools : Phase::grow_pools; },
            [](const InterruptChange&) { return Phase::interrupts; },
            [](const MaskChange&) { return Phase::interrupts; },
            [](const KernelThreadChange&) { return Phase::interrupts; },
            [](const HelperChange&) { return Phase::helpers; },
            [](const BalancerRestart&) { return Phase::balancer; },
            [](const TimerChange& c) { return c.after ? Phase::units : Phase::stop_timer; },
            [](const Reload&) { return Phase::reload; }, [](const PinRestore&) { return Phase::pins; }},
        change);
}

}  // namespace

Changes changes_between(const State& now, const State& wanted, const CpuSet& cpus, const NodeSet& nodes) {
    Changes changes;
    add_where_different<FolderChange>(now.folders, wanted.folders, changes);
    // A folder is made before those in it, and removed after them.
    const auto removals = std::ranges::stable_partition(
        changes, [](const Change& change) { return std::get<FolderChange>(change).after; });
    std::ranges::reverse(removals);
    add_where_different<FileChange>(now.files, wanted.files, changes);
    add_where_present<ModeChange>(now.modes, wanted.modes, changes);
    for (const auto& [name, after] : wanted.slices)
        add_slice(name, value_in(now.slices, name), after, cpus, nodes, changes);
    add_where_different<PoolChange>(now.pools, wanted.pools, changes);
    add_where_present<MaskChange>(now.masks, wanted.masks, changes);
    add_where_present<InterruptChange>(now.interrupts, wanted.interrupts, changes);
    add_where_present<KernelThreadChange>(now.kernel_threads, wanted.kernel_threads, changes);
    return in_order(std::move(changes));
}

Changes in_order(Changes changes) {
    std::ranges::stable_sort(changes, {}, phase_of);
    return changes;
}

Changes reversed(Changes changes) {
    std::ranges::reverse(changes);
    for (auto& change : changes) {
        std::visit(EachKind{[](Reload&) {}, [](BalancerRestart&) {}, [](PinRestore&) {},
                            [](auto& step) { std::swap(step.before, step.after); }},
                   change);
        if (auto* file = std::get_if<FileChange>(&change)) file->effect.clear();
    }
    return in_order(std::move(changes));
}

}  // namespace sliceprobe

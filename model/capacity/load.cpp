#include "model/capacity/load.hpp"

namespace sliceprobe {
namespace {

Load part_of(const Load& load, Bytes part, Bytes whole) {
    const auto share = [&](Bytes size) { return in_proportion(size, part, whole); };
    return {1, share(load.guests), share(load.qemu), share(load.hugepages)};
}

void add_load(Load& sum, const Load& load) {
    sum = {sum.vms + load.vms, sum.guests + load.guests, sum.qemu + load.qemu,
           sum.hugepages + load.hugepages};
}

void add_bound(Occupancy& occupancy, const Vm& vm, unsigned node, const Load& load) {
    if (vm.is_counted) return add_load(occupancy.bound[node], load);
    occupancy.uncounted_bound[node] += load.ordinary();
}

// Where it is known which parts are hugepages, the guest's ordinary memory lies in the others.
Load load_in(const MemoryPart& part, const std::vector<MemoryPart>& parts, const Load& load) {
    Load share = part_of(load, part.size, size_of(parts));
    if (std::ranges::none_of(parts, [](const MemoryPart& each) { return each.page_size.has_value(); }))
        return share;
    share.guests = part.page_size ? Bytes{} : part.size;
    share.hugepages = part.page_size ? part.size : Bytes{};
    return share;
}

// Returns the ordinary memory that is bound to no single node.
Bytes count_bound(Occupancy& occupancy, const Vm& vm, const Load& load, const NodeSet& allowed) {
    Bytes loose = load.ordinary();
    for (const auto& part : vm.parts) {
        if (part.size == Bytes{}) continue;
        const NodeSet nodes = (part.nodes.empty() ? allowed : part.nodes & allowed);
        const Load share = load_in(part, vm.parts, load);
        if (!nodes.empty() && nodes != allowed) occupancy.needs.push_back({nodes, share.ordinary(), vm.name});
        if (nodes.size() != 1) continue;
        add_bound(occupancy, vm, nodes.lowest(), share);
        loose = loose - share.ordinary();
    }
    // A remainder of less than a page comes from rounding the shares.
    return loose < Bytes{4096} ? Bytes{} : loose;
}

}  // namespace

std::vector<BoundSet> bound_sets(const Occupancy& occupancy) {
    std::vector<BoundSet> sets;
    for (const auto& need : occupancy.needs) {
        if (std::ranges::count(sets, need.nodes, &BoundSet::nodes) == 0) sets.push_back({need.nodes});
    }
    for (auto& set : sets) {
        for (const auto& need : occupancy.needs) {
            if (!(need.nodes - set.nodes).empty()) continue;
            set.sizes[need.vm] += need.size;
            set.bound += need.size;
        }
        // In a larger set, a VM that is bound to several nodes would be counted twice.
        const auto unreclaimable = occupancy.unbound_held.find(set.nodes.lowest());
        if (set.nodes.size() == 1 && unreclaimable != occupancy.unbound_held.end())
            set.unbound = unreclaimable->second;
    }
    return sets;
}

Occupancy occupancy_of(const std::vector<Vm>& vms, const Room& room, const OverheadEstimate& estimate,
                       bool hugepages_charged) {
    Occupancy occupancy;
    const NodeSet allowed = room.allowed();
    Bytes untouched;
    for (const auto& vm : vms) {
        const Bytes guest = vm.chargeable_guest(false);
        const Load load{1, guest, estimate.ordinary_need(vm, hugepages_charged) - guest, vm.hugepages};
        if (vm.is_counted) add_load(occupancy.counted, load);
        if (!vm.is_counted) occupancy.uncounted += load.ordinary();
        if (allowed.size() == 1) {
            add_bound(occupancy, vm, allowed.lowest(), load);
            continue;
        }
        const Bytes loose = count_bound(occupancy, vm, load, allowed);
        const Bytes unreclaimable = std::min(loose, size_of(vm.memory_by_node));
        for (const auto& [node, size] : spread(unreclaimable, vm.memory_by_node))
            occupancy.unbound_held[node] += size;
        // A guest with a balloon may never get the size on its command line, so it counts for what it holds.
        const Bytes expected =
            vm.size_is_present || !vm.is_counted ? loose : std::min(loose, vm.unreclaimable());
        untouched += expected - unreclaimable;
    }
    NodeBytes left;
    for (const auto& node : room.nodes)
        left[node.id] = node.ordinary() - occupancy.bound[node.id].ordinary() -
                        occupancy.uncounted_bound[node.id] - occupancy.unbound_held[node.id];
    occupancy.unbound_expected = spread(untouched, left);
    return occupancy;
}

}  // namespace sliceprobe

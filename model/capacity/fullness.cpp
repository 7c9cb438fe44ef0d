#include "model/capacity/fullness.hpp"

namespace sliceprobe {
namespace {

// Time enough for a report and an alert, at the pace at which guests usually touch memory.
constexpr std::uint64_t parts_of_which_one_is_left = 10;

bool is_nearly_full(Bytes held, Bytes room) {
    return held > room - room / parts_of_which_one_is_left;
}

// Whether the VMs can come to hold more than the room. If they all fit, a nearly full host is no danger. A
// guest without a balloon driver keeps its largest size, so that size counts. A VM that already holds more
// than its known size may grow further.
bool may_outgrow(const Host& host, Bytes room, const OverheadEstimate& estimate) {
    const bool charged = host.slice.hugepages_charged;
    const Bytes more_than_any_qemu = std::min(one_gib, room / 16);
    Bytes largest = stray_memory(host);
    if (largest > room / 16) return true;
    for (const auto& vm : host.vms) {
        const Bytes beyond_guest = vm.unreclaimable() - vm.chargeable_guest(charged) - vm.ballooned;
        if (beyond_guest > estimate.fixed(vm.vcpu_count) + vm.kernel_memory + more_than_any_qemu) return true;
        largest += estimate.ordinary_need(vm, charged) + vm.ballooned;
    }
    return largest > room;
}

Bytes ordinary_held(const Vm& vm, const Host& host) {
    return vm.unreclaimable() - (host.slice.hugepages_charged ? vm.hugepages : Bytes{});
}

void count_nodes(const Host& host, const Room& room, const Occupancy& occupancy, Fullness& fullness) {
    fullness.held_on_nodes = occupancy.unbound_held;
    NodeBytes untouched;
    const NodeSet allowed = room.allowed();
    for (const auto& vm : host.vms) {
        const auto count = [&](unsigned node, Bytes part, Bytes whole) {
            fullness.held_on_nodes[node] += in_proportion(ordinary_held(vm, host), part, whole);
            untouched[node] +=
                in_proportion(vm.chargeable_guest(false) - ordinary_held(vm, host), part, whole);
        };
        if (allowed.size() == 1) count(allowed.lowest(), Bytes{1}, Bytes{1});
        for (const auto& part : vm.parts) {
            if (allowed.size() > 1 && part.nodes.size() == 1)
                count(part.nodes.lowest(), part.size, size_of(vm.parts));
        }
    }
    for (const auto& node : room.nodes) {
        const Bytes held = fullness.held_on_nodes[node.id];
        if (allowed.size() > 1 && is_nearly_full(held, node.ordinary()) &&
            untouched[node.id] > node.ordinary() - held)
            fullness.nodes_near_limit.insert(node.id);
    }
}

}  // namespace

Bytes stray_memory(const Host& host) {
    Bytes stray = host.unreclaimable.value_or(Bytes{});
    for (const auto& vm : host.vms) stray = stray - vm.unreclaimable();
    for (const auto& group : host.neighbours.groups) {
        if (host.slice.path.holds(group.path)) stray = stray - group.unreclaimable.value_or(Bytes{});
    }
    return stray;
}

std::optional<Fullness> fullness_of(const Host& host, const Room& room, const Occupancy& occupancy,
                                    const OverheadEstimate& estimate) {
    if (!host.unreclaimable) return std::nullopt;
    Fullness fullness{.held = stray_memory(host)};
    // When a slice loses a node, its pages stay on that node. They then do not fill the nodes that are left.
    Bytes most;
    for (const auto& node : room.nodes) most += node.allowed ? node.memory : Bytes{};
    const bool lies_elsewhere =
        fullness.held > (host.slice.memory_max ? std::min(most, host.slice.memory_max->value) : most);
    Bytes charged_pages;
    for (const auto& vm : host.vms) {
        fullness.held += ordinary_held(vm, host);
        charged_pages += host.slice.hugepages_charged ? vm.hugepages : Bytes{};
    }
    fullness.room = std::min(room.on_nodes, room.under_limit.value_or(beyond_any_memory) - charged_pages);
    const Load& load = occupancy.counted;
    fullness.for_guests =
        fullness.room - occupancy.uncounted - (load.qemu - estimate.page_tables(load.guests - fullness.room));
    fullness.is_near_limit = !lies_elsewhere && is_nearly_full(fullness.held, fullness.room) &&
                             may_outgrow(host, fullness.room, estimate);
    count_nodes(host, room, occupancy, fullness);
    return fullness;
}

}  // namespace sliceprobe

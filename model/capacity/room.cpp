#include "model/capacity/room.hpp"

#include <algorithm>
#include <bit>

#include "model/capacity/taking.hpp"

namespace sliceprobe {
namespace {

// What is measured counts in steps of this part of its node, so that the totals stand still while it varies.
constexpr std::uint64_t steps_in_a_node = 128;
// Logins, backups and image conversions come and go in the slices that have no limit.
constexpr std::uint64_t part_for_passing_work = 100;
// The lower zones hold back this part of a node from a process that is bound to it.
constexpr std::uint64_t part_in_zone_reserves = 256;

Bytes in_steps(Bytes size, const NodeRoom& node) {
    return size.rounded_up_to(step_for(node.memory, steps_in_a_node));
}

void count_kernel(Room& room, const Host& host) {
    const NodeBytes weights = memory_beside_cpus(host.topology);
    const Bytes usual = usual_kernel_memory(host.topology, size_of(weights));
    NodeBytes planned = spread(host.applied ? host.applied->kernel_memory.value_or(usual) : usual, weights);
    NodeBytes measured = host.neighbours.kernel;
    NodeBytes zfs = spread(host.neighbours.zfs_floor, weights);
    for (auto& node : room.nodes) {
        const Bytes share = planned[node.id].rounded_up_to(one_mib);
        const Bytes more = in_steps(measured[node.id] + node.memory / part_in_zone_reserves - share, node);
        node.kernel = std::min(share + more, node.memory - node.pools);
        node.zfs = std::min(zfs[node.id].rounded_up_to(one_mib), node.memory - node.pools - node.kernel);
        if (node.allowed) room.kernel_beyond_share += more;
    }
}

/// Puts what each neighbour takes on the nodes where it runs.
class NeighbourCount {
public:
    NeighbourCount(const Host& host, Room& room) : host_(host), room_(room) {
        for (const auto& node : host.topology.nodes) cpus_by_node_.push_back(node.cpus());
    }

    void add(const Group& group) {
        add_alone(group);
        if (group.is_unknown || limit_taken_by(group, host_)) return;
        for (const auto& slice : group.limited_slices) add_alone(slice);
        has_passing_work_ = has_passing_work_ || (group.path.depth() == 1 && group.path.unit());
    }

    void finish() {
        NodeBytes passing =
            spread(has_passing_work_ ? host_.topology.memory / part_for_passing_work : Bytes{},
                   memory_beside_cpus(host_.topology));
        for (const auto& [node, size] : host_.neighbours.unowned)
            room_.without_limit[node] += with_margin(size);
        for (const auto& node : room_.nodes) {
            room_.without_limit[node.id] = in_steps(room_.without_limit[node.id] + passing[node.id], node);
            room_.beyond_limits[node.id] = in_steps(room_.beyond_limits[node.id], node);
        }
    }

private:
    // The kernel takes memory from the node that a process runs on, if the process may use that node.
    NodeBytes homes_of(const Group& group) const {
        NodeBytes by_cpus;
        NodeBytes by_memory;
        for (std::size_t i = 0; i < cpus_by_node_.size(); ++i) {
            const Node& node = host_.topology.nodes[i];
            if (node.memory == Bytes{} || (!group.mems.empty() && !group.mems.contains(node.id))) continue;
            by_memory[node.id] = node.memory;
            const auto cpus = (group.cpus.empty() ? cpus_by_node_[i] : cpus_by_node_[i] & group.cpus).size();
            if (cpus != 0) by_cpus[node.id] = {cpus};
        }
        return by_cpus.empty() ? by_memory : by_cpus;
    }

    void add_alone(const Group& group) {
        const NodeBytes homes = homes_of(group);
        if (group.is_unknown) return add_unknown(homes);
        NodeBytes held = spread(group.held() - size_of(group.held_by_node), homes);
        for (const auto& [node, size] : group.held_by_node) held[node] += size;

        if (const auto limit = limit_taken_by(group, host_)) {
            NodeBytes& parts = room_.limits[group.path.name()] = spread(*limit, homes);
            for (auto& part : parts) part.second = part.second.rounded_up_to(one_mib);
            for (const auto& [node, size] : held) room_.beyond_limits[node] += size - parts[node];
        } else {
            for (const auto& [node, size] : spread(use_taken_by(group), held))
                room_.without_limit[node] += size;
        }
    }

    // A group that cannot be read may have all the memory outside the VMs' limit. That is taken off once,
    // however many such groups there are.
    void add_unknown(const NodeBytes& homes) {
        const Bytes outside = room_.limit ? host_.topology.memory - room_.limit->value : Bytes{};
        for (const auto& node : room_.nodes) {
            const Bytes memory = node.memory - node.pools;
            if (homes.contains(node.id)) room_.unknown[node.id] = std::clamp(outside, memory / 4, memory / 2);
        }
    }

    const Host& host_;
    Room& room_;
    std::vector<CpuSet> cpus_by_node_;
    bool has_passing_work_ = false;
};

// What a neighbour cannot have on its own node, it takes from the other nodes. A group that cannot be read
// takes at most three quarters of what is left, so that the host still takes VMs.
void charge_nodes(Room& room) {
    NodeBytes taken;
    for (const auto& [name, parts] : room.limits) {
        for (const auto& [node, size] : parts) taken[node] += size;
    }
    Bytes overflow;
    NodeBytes left;
    for (auto& node : room.nodes) {
        const Bytes space = node.memory - node.pools - node.kernel - node.zfs;
        const Bytes known = taken[node.id] + room.without_limit[node.id] + room.beyond_limits[node.id];
        Bytes& unknown = room.unknown[node.id];
        unknown = std::min(unknown, (space - known) / 4 * 3).rounded_up_to(one_mib);
        node.others = std::min(known, space) + unknown;
        overflow += known - space;
        left[node.id] = space - node.others;
    }
    NodeBytes more = spread(overflow, left);
    for (auto& node : room.nodes)
        node.others += std::min(more[node.id].rounded_up_to(one_mib), left[node.id]);
}

std::optional<Bytes> left_under_limits(const Host& host, const Room& room) {
    std::vector<SharedLimit> limits = host.neighbours.limits;
    if (room.limit) limits.push_back({host.slice.path, room.limit->value});
    std::optional<Bytes> least;
    for (auto [path, left] : limits) {
        for (const auto& group : host.neighbours.groups) {
            if (path.holds(group.path)) left = left - (group.is_unknown ? left / 4 : taken_by(group, host));
        }
        least = capped(left.rounded_down_to(one_mib), least);
    }
    return least;
}

}  // namespace

Bytes step_for(Bytes memory, std::uint64_t parts) {
    return {std::bit_floor(std::max(memory / parts, std::clamp(memory / 32, one_mib, one_mib * 32)).count)};
}

Bytes Room::ordinary_on(const NodeSet& ids) const {
    Bytes size;
    for (const auto& node : nodes) size += ids.contains(node.id) ? node.ordinary() : Bytes{};
    return size;
}

NodeSet Room::allowed() const {
    NodeSet ids;
    for (const auto& node : nodes) {
        if (node.allowed && node.memory > Bytes{}) ids.insert(node.id);
    }
    return ids;
}

Room room_of(const Host& host) {
    Room room{.limit = host.slice.lowest_limit()};
    for (const auto& node : host.topology.nodes) {
        room.nodes.push_back({node.id, allows_memory(host.slice, node), node.memory.rounded_down_to(one_mib),
                              size_of(node.pools).rounded_up_to(one_mib)});
    }
    count_kernel(room, host);
    NeighbourCount count(host, room);
    for (const auto& group : host.neighbours.groups) count.add(group);
    count.finish();
    charge_nodes(room);
    room.under_limit = left_under_limits(host, room);

    // In a container, the nodes are the machine's and `MemTotal` can be less than their sum.
    Bytes taken;
    for (const auto& node : room.nodes) {
        room.on_nodes += node.ordinary();
        if (node.allowed) taken += node.memory - node.ordinary();
    }
    room.on_nodes = std::min(room.on_nodes, host.topology.memory.rounded_down_to(one_mib) - taken);
    return room;
}

}  // namespace sliceprobe

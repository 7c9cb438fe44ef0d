#include "model/capacity/room.hpp"

#include <algorithm>

namespace sliceprobe {
namespace {

using Basis = NeighbourShare::Basis;

Bytes fraction(Bytes size, std::uint64_t parts) {
    return {size.count / parts};
}

// The kernel does not put its own memory on a GPU's or a CXL device's.
NodeBytes memory_beside_cpus(const Topology& topology) {
    NodeBytes sizes;
    for (const auto& node : topology.nodes) {
        if (!node.is_memory_only()) sizes[node.id] = node.memory;
    }
    return sizes;
}

// A bound process is killed at the lowest watermark, and the lower zones hold back another 256th from it.
// The watermark is doubled for the free pages that are in pieces, or on the CPUs' own lists.
void count_kernel(Room& room, const Host& host) {
    const NodeBytes weights = memory_beside_cpus(host.topology);
    const Bytes usual = usual_kernel_memory(host.topology, size_of(weights));
    NodeBytes planned = spread(host.applied ? host.applied->kernel_memory.value_or(usual) : usual, weights);
    NodeBytes reserves = spread(host.neighbours.min_free * 2 + host.neighbours.per_cpu, weights);
    for (std::size_t i = 0; i < room.nodes.size(); ++i) {
        const Node& node = host.topology.nodes[i];
        room.nodes[i].kernel =
            std::max(planned[node.id], reserves[node.id] + fraction(node.memory, 256) + node.kernel);
    }
}

// The kernel takes memory from the node that a process runs on, if the process may use that node.
NodeBytes homes_of(const Neighbour& group, const std::vector<CpuSet>& cpus_by_node,
                   const Topology& topology) {
    NodeBytes by_cpus;
    NodeBytes by_memory;
    for (std::size_t i = 0; i < topology.nodes.size(); ++i) {
        const Node& node = topology.nodes[i];
        if (node.memory == Bytes{} || (!group.mems.empty() && !group.mems.contains(node.id))) continue;
        by_memory[node.id] = node.memory;
        const auto cpus = group.cpus.empty() ? cpus_by_node[i].size() : (cpus_by_node[i] & group.cpus).size();
        if (cpus != 0) by_cpus[node.id] = {cpus};
    }
    return by_cpus.empty() ? by_memory : by_cpus;
}

// A limit of three quarters of the host is a backstop and no share, unless the slice's own leaves room for
// it.
bool is_a_share(Bytes limit, const Host& host, const Room& room) {
    const Bytes memory = host.topology.memory;
    return limit < fraction(memory, 4) * 3 || (room.limit && room.limit->value + limit <= memory);
}

// A kernel that charges hugepages has them in the limit, and they are counted as pools already.
Bytes ordinary_limit(const Neighbour& group, const Host& host) {
    const Share* share =
        host.applied && host.slice.hugepages_charged ? host.applied->find(group.path.name()) : nullptr;
    return group.limit.value_or(Bytes{}) - (share == nullptr ? Bytes{} : size_of(share->hugepages));
}

// Its limit can be all that the slice's leaves. Some of each node is still offered, so the host stays open.
NodeBytes unknown_share(const NodeBytes& homes, const Host& host, const Room& room) {
    const Bytes outside = room.limit ? host.topology.memory - room.limit->value : Bytes{};
    NodeBytes sizes;
    for (const auto& node : room.nodes) {
        const Bytes memory = node.memory - node.pools;
        if (homes.contains(node.id))
            sizes[node.id] = std::clamp(outside, fraction(memory, 4), fraction(memory, 2));
    }
    return sizes;
}

NeighbourShare share_of(const Neighbour& group, const NodeBytes& homes, const Host& host, const Room& room) {
    NodeBytes unreclaimable = spread(group.unreclaimable - size_of(group.held_by_node), homes);
    for (const auto& [node, size] : group.held_by_node) unreclaimable[node] += size;

    NeighbourShare share{.name = group.path.name()};
    if (!group.limit_is_known) {
        share.basis = Basis::unknown;
        share.by_node = unknown_share(homes, host, room);
    } else if (group.limit && is_a_share(*group.limit, host, room)) {
        share.by_node = spread(ordinary_limit(group, host), homes);
    } else {
        share.basis = Basis::use;
        for (auto& entry : unreclaimable) entry.second += fraction(entry.second, 4);
    }
    share.size = std::max(size_of(share.by_node), size_of(unreclaimable));
    for (const auto& [node, size] : unreclaimable) share.by_node[node] = std::max(share.by_node[node], size);
    return share;
}

void count_neighbours(Room& room, const Host& host) {
    std::vector<CpuSet> cpus_by_node;
    cpus_by_node.reserve(host.topology.nodes.size());
    for (const auto& node : host.topology.nodes) cpus_by_node.push_back(node.cpus());

    std::vector<SharedLimit> left = host.neighbours.limits;
    if (room.limit) left.push_back({host.slice.path, room.limit->value});
    bool any_unlimited = false;
    for (const auto& group : host.neighbours.groups) {
        NeighbourShare share = share_of(group, homes_of(group, cpus_by_node, host.topology), host, room);
        any_unlimited = any_unlimited || (share.basis == Basis::use && group.path.depth() == 1 &&
                                          group.path.unit().has_value());
        for (auto& limit : left) {
            if (!limit.path.holds(group.path)) continue;
            limit.size = limit.size - (share.basis == Basis::unknown ? fraction(limit.size, 4) : share.size);
        }
        if (share.size > Bytes{}) room.neighbours.push_back(std::move(share));
    }
    for (const auto& limit : left) room.under_limit = capped(limit.size, room.under_limit);

    // Logins, backups and image conversions come and go in the slices that have no limit.
    NodeBytes rest = spread(any_unlimited ? fraction(host.topology.memory, 100) : Bytes{},
                            memory_beside_cpus(host.topology));
    for (const auto& [node, size] : host.neighbours.unowned) rest[node] += size + fraction(size, 4);
    if (size_of(rest) > Bytes{}) room.neighbours.push_back({"all else", Basis::use, size_of(rest), rest});
}

// What does not fit on its own node goes to the others.
void charge_nodes(Room& room) {
    NodeBytes taken;
    NodeBytes unknown;  // One such share stands for them all.
    for (const auto& share : room.neighbours) {
        for (const auto& [node, size] : share.by_node) {
            if (share.basis == Basis::unknown) {
                unknown[node] = std::max(unknown[node], size);
            } else {
                taken[node] += size;
            }
        }
    }
    Bytes overflow;
    NodeBytes left;
    for (auto& node : room.nodes) {
        const Bytes space = node.memory - node.pools - node.kernel;
        node.others = std::min(taken[node.id], space);
        overflow += taken[node.id] - space;
        node.others += std::min(unknown[node.id], fraction(space - node.others, 4) * 3);
        left[node.id] = space - node.others;
    }
    NodeBytes more = spread(overflow, left);
    for (auto& node : room.nodes) node.others += more[node.id];
}

}  // namespace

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
    const Slice& slice = host.slice;
    Room room{.limit = slice.memory_max};
    if (slice.memory_high && (!room.limit || slice.memory_high->value < room.limit->value))
        room.limit = slice.memory_high;
    for (const auto& node : host.topology.nodes)
        room.nodes.push_back({node.id, allows_memory(slice, node), node.memory, size_of(node.pools)});
    count_kernel(room, host);
    count_neighbours(room, host);
    charge_nodes(room);

    // In a container, the nodes are the machine's and `MemTotal` can be less than their sum.
    Bytes taken;
    for (const auto& node : room.nodes) {
        room.on_nodes += node.ordinary();
        if (node.allowed) taken += node.memory - node.ordinary();
    }
    room.on_nodes = std::min(room.on_nodes, host.topology.memory - taken);
    return room;
}

}  // namespace sliceprobe

#include "model/capacity/capacity.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

namespace sliceprobe {
namespace {

Bytes whole_kib(Bytes size) {
    return Bytes::from_kib(size.kib());
}

template <class T>
T least(const std::vector<Bound<T>>& bounds) {
    return std::ranges::min_element(bounds, {}, &Bound<T>::value)->value;
}

// The node itself comes first, and then the others by distance and id. If a node is missing from this list,
// oned deploys VMs without their pins.
std::vector<unsigned> nodes_by_distance(const Node& from, const std::vector<Node>& nodes) {
    std::vector<std::tuple<bool, unsigned, unsigned>> order;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
        order.emplace_back(nodes[i].id != from.id, from.distances.empty() ? 0 : from.distances[i],
                           nodes[i].id);
    }
    std::ranges::sort(order);
    std::vector<unsigned> ids;
    ids.reserve(order.size());
    for (const auto& entry : order) ids.push_back(std::get<2>(entry));
    return ids;
}

ReportedNode outline(const Node& node, const Topology& topology, const Capacity& capacity) {
    const bool pinnable = std::ranges::any_of(
        node.cores, [&](const Core& core) { return capacity.pinnable.contains(core.cpus.lowest()); });
    return {.id = node.id,
            .has_pinnable_cpu = pinnable,
            .usable = pinnable && capacity.mems.contains(node.id),
            .by_distance = nodes_by_distance(node, topology.nodes),
            .cores = identified_cores(node),
            .pools = node.pools};
}

// oned counts only its own VMs' pages, so it must not be offered those that others hold or were given.
void withhold_others_pages(ReportedNode& node, const Host& host) {
    for (auto& pool : node.pools) {
        const auto held = pages_in(host.pages_outside, node.id, pool.page_size);
        const auto given =
            host.applied ? host.applied->pages_of_others(host.slice.path, node.id, pool.page_size) : 0;
        pool.pages -= std::min(pool.pages, std::max(held, given));
        pool.free -= std::min(pool.free, given - std::min(given, held));
        // Without the layout's record, any free page may be another slice's.
        if (!host.applied_trouble.empty()) pool.pages -= std::min(pool.pages, std::exchange(pool.free, 0));
    }
}

// Under a hugetlb limit below the usable pools together, each node gets its proportional share.
void share_hugepages(std::vector<ReportedNode>& nodes, const Slice& slice) {
    std::map<Bytes, Bytes> usable;
    for (auto& node : nodes) {
        for (auto& pool : node.pools) {
            if (!node.usable) pool.pages = 0;
            usable[pool.page_size] += pool.size();
        }
    }
    for (auto& node : nodes) {
        for (auto& pool : node.pools) {
            const Bytes together = usable[pool.page_size];
            const auto limit = slice.hugetlb_limits.find(pool.page_size);
            if (limit != slice.hugetlb_limits.end() && limit->second.value < together) {
                const Bytes whole_pages = limit->second.value.rounded_down_to(pool.page_size);
                pool.pages = scaled(pool.pages, whole_pages.count, together.count);
            }
            pool.free = std::min(pool.free, pool.pages);
        }
    }
}

// oned admits hugepage VMs without bound once PAGES is below what it has booked.
void cover_pages(ReportedNode& node, const std::vector<NodePages>& taken) {
    for (auto& pool : node.pools) pool.pages = std::max(pool.pages, pages_in(taken, node.id, pool.page_size));
}

std::optional<Bytes> limit_with(Bytes pools, const Capacity& capacity) {
    if (!capacity.limit) return std::nullopt;
    return capacity.limit->value + (capacity.pools_on_top ? pools : Bytes{});
}

void offer_cpu(Capacity& capacity, const Slice& slice) {
    capacity.cpu_bounds.push_back({"CPUs", 100 * capacity.allowed.size(),
                                   slice.cpus ? slice.cpus->file : "/sys/devices/system/cpu/online"});
    if (slice.quota) capacity.cpu_bounds.push_back({"quota", slice.quota->value, slice.quota->file});
    capacity.cpu = least(capacity.cpu_bounds);
}

void allow_memory(Capacity& capacity, const Host& host, const Policy& policy) {
    const Slice& slice = host.slice;
    capacity.limit = policy.honour_high ? slice.lowest_limit() : slice.memory_max;
    capacity.pools_on_top = policy.hugepages_on_top && !slice.hugepages_charged;

    Allowed& allowed = capacity.allowed_memory;
    if (const auto limit = limit_with(capacity.offered_pools(), capacity); limit && capacity.limit)
        allowed.bounds.push_back({"limit", *limit, capacity.limit->file});
    allowed.bounds.push_back(
        {"nodes", capacity.mems_memory, slice.mems ? slice.mems->file : "/sys/devices/system/node"});
    allowed.bounds.push_back({"MemTotal", host.topology.memory, "/proc/meminfo"});
    allowed.memory = whole_kib(least(allowed.bounds));
    for (std::size_t i = 0; i < capacity.nodes.size(); ++i) {
        const ReportedNode& node = capacity.nodes[i];
        const auto limit = limit_with(size_of(node.pools), capacity);
        allowed.nodes.push_back(node.usable ? whole_kib(capped(host.topology.nodes[i].memory, limit))
                                            : Bytes{});
    }
}

void report_memory(Capacity& capacity, const Host& host, const Policy& policy) {
    if (policy.headroom.is_set() || host.unreclaimable) {
        Room room = room_of(host);
        Occupancy occupancy = occupancy_of(host.vms, room, policy.overhead, host.slice.hugepages_charged);
        capacity.fullness = fullness_of(host, room, occupancy, policy.overhead);
        NodeBytes pages;
        for (const auto& node : capacity.nodes) pages[node.id] = size_of(node.pools);
        if (policy.headroom.is_set())
            capacity.offer = make_offer(host, policy, std::move(room), std::move(occupancy), pages,
                                        capacity.allowed_memory.memory);
    }
    const auto& offer = capacity.offer;
    capacity.memory = offer ? whole_kib(offer->host.total) : capacity.allowed_memory.memory;

    std::optional<Bytes> under_limit;
    if (const auto& limit = capacity.limit) {
        const bool is_max = limit == host.slice.memory_max;
        under_limit = limit->value - (is_max ? host.charges.against_max : host.charges.against_high);
    }
    for (std::size_t i = 0; i < capacity.nodes.size(); ++i) {
        ReportedNode& node = capacity.nodes[i];
        // oned aborts on a node that has memory but no unreserved CPU.
        if (!node.usable) continue;
        node.total = offer ? whole_kib(offer->nodes[i].total) : capacity.allowed_memory.nodes[i];
        node.free = whole_kib(capped(std::min(host.topology.nodes[i].free, node.total), under_limit));
        // A node has more memory free than it offers. Without this, it would look empty under its first VMs.
        if (offer && capacity.fullness)
            node.free =
                std::min(node.free, whole_kib(node.total - capacity.fullness->held_on_nodes[node.id]));
    }
}

}  // namespace

Bytes Capacity::offered_pools() const {
    Bytes size;
    for (const auto& node : nodes) size += size_of(node.pools);
    return size;
}

Capacity reconcile(const Host& host, const Policy& policy) {
    const Topology& topology = host.topology;
    Capacity capacity;
    capacity.slice = host.slice.name;
    capacity.allowed = allowed_cpus(host);
    capacity.ignored = topology.online - capacity.allowed;
    capacity.pinnable = pinnable_cpus(topology, capacity.allowed - policy.isolate);
    capacity.reserved = topology.present - capacity.pinnable;
    capacity.absent =
        (policy.isolate - topology.present).where([](unsigned cpu) { return cpu < first_placeholder; });

    for (const auto& node : topology.nodes) {
        if (!allows_memory(host.slice, node)) continue;
        capacity.mems.insert(node.id);
        capacity.mems_memory += node.memory;
    }
    for (const auto& node : topology.nodes) capacity.nodes.push_back(outline(node, topology, capacity));

    if (policy.filter_cores) {
        drop_unpinnable(capacity.nodes, capacity.pinnable);
    } else {
        capacity.reserved = capacity.reserved | pad_first_core(capacity.nodes, topology.present);
    }
    for (auto& node : capacity.nodes) withhold_others_pages(node, host);
    share_hugepages(capacity.nodes, host.slice);
    offer_cpu(capacity, host.slice);
    allow_memory(capacity, host, policy);
    report_memory(capacity, host, policy);
    const auto in_use = capacity.offer ? pages_of_running_vms(host) : std::vector<NodePages>{};
    for (auto& node : capacity.nodes) {
        cover_pages(node, in_use);
        for (const auto& pool : node.pools)
            capacity.real_pages.push_back({node.id, pool.page_size, pool.pages});
        cover_pages(node, host.booked.pages);
    }
    return capacity;
}

}  // namespace sliceprobe

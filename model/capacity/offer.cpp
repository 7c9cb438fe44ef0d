#include "model/capacity/offer.hpp"

#include <bit>

namespace sliceprobe {
namespace {

// A power of two. What the host's own programs hold varies by some MiB however small the host is.
Bytes rounding_step(Bytes size, std::uint64_t parts) {
    constexpr std::uint64_t mib = std::uint64_t{1} << 20;
    return {std::bit_floor(std::max(size.count / parts, std::clamp(size.count / 32, mib, 32 * mib)))};
}

// Each change sends a report. So a total falls at once, but rises only by two steps or more.
Bytes steadied(Bytes now, Bytes step, Bytes before) {
    return before > Bytes{} && before <= now && now < before + step * 2 ? before : now;
}

// Rounding must not take a total below guests that fit. OneDRS would plan to move them away.
Bytes with_guests_that_fit(Bytes rounded, const OfferSteps& steps) {
    const bool fit = steps.load.guests <= steps.room - steps.unbound - steps.qemu.total();
    return fit ? std::max(rounded, steps.load.guests) : rounded;
}

// oned cannot tell hugepages from ordinary memory in a total.
Bytes total_with_pages(const OfferSteps& steps, bool whole_pools) {
    const Bytes safe = steps.ordinary + steps.load.hugepages;
    return whole_pools ? std::max(safe, steps.pages + std::min(steps.load.guests, steps.ordinary)) : safe;
}

class OfferMaker {
public:
    OfferMaker(const Host& host, const Policy& policy, Bytes allowed)
        : host_(host),
          policy_(policy),
          allowed_(allowed),
          offer_{.room = room_of(host),
                 .whole_pools = policy.hugepages_on_top || host.hook.state == Hook::State::in_force},
          occupancy_(occupancy_of(host.vms, offer_.room, policy.overhead, host.slice.hugepages_charged)),
          forecast_(host, policy.overhead, offer_.room.ordinary(), policy.booked.vms,
                    host.hook.state == Hook::State::in_force) {}

    Offer make(NodeBytes pages) && {
        NodeBytes in_use;
        for (const auto& pool : pages_of_running_vms(host_)) in_use[pool.node] += pool.size();
        OfferSteps& whole = offer_.host;
        whole.load = occupancy_.all;
        whole.load.hugepages = std::min(whole.load.hugepages, pages_in_use());
        whole.pages = size_of(pages);
        const Bytes charged_pages = host_.slice.hugepages_charged ? whole.load.hugepages : Bytes{};
        whole.room = std::min(offer_.room.on_nodes, under_limit() - charged_pages);
        whole.qemu = qemu_in(whole.room, whole.load);

        for (const auto& node : offer_.room.nodes) add_node(node, pages[node.id], in_use[node.id]);
        settle_host();
        for (auto& node : offer_.nodes) {
            node.ordinary = std::min(node.ordinary, whole.ordinary);
            node.total = std::min(total_with_pages(node, offer_.whole_pools), whole.total);
            node.capacity =
                std::max(node.total, std::min(node.room - node.unbound + node.pages, whole.capacity));
        }
        return std::move(offer_);
    }

private:
    Bytes under_limit() const { return offer_.room.under_limit.value_or(beyond_any_memory); }

    Bytes before(std::size_t position) const {
        const auto& figures = policy_.offered_before;
        return figures.size() == offer_.room.nodes.size() + 1 ? figures[position] : Bytes{};
    }

    Bytes pages_in_use() const {
        Bytes size;
        for (const auto& node : host_.topology.nodes) {
            for (const auto& pool : node.pools)
                size += pool.page_size * (pool.pages - std::min(pool.pages, pool.free));
        }
        return size;
    }

    // A node gets its part of a share that the administrator has set.
    QemuShare qemu_in(Bytes room, const Load& load) const {
        const Headroom& headroom = policy_.headroom;
        if (headroom.automatic) return forecast_.share_in(room, load);
        const Bytes set =
            headroom.size + Bytes{scaled(allowed_.count, headroom.hundredths_of_percent, 10'000)};
        const Bytes whole = offer_.host.room;
        return {.ahead = room >= whole ? set : Bytes{scaled(set.count, room.count, whole.count)}};
    }

    void add_node(const NodeRoom& node, Bytes pages, Bytes pages_in_use) {
        OfferSteps steps{.room = node.ordinary(),
                         .unbound = occupancy_.unbound_held[node.id] + occupancy_.unbound_expected[node.id],
                         .load = occupancy_.bound[node.id],
                         .pages = pages};
        steps.load.hugepages = pages_in_use;
        // The limit caps what the VMs can put on one node, and so what their QEMUs take there.
        const auto share_in = [&](Bytes room) {
            return qemu_in(std::min(room, offer_.host.room), steps.load);
        };
        const Bytes step = rounding_step(node.memory, 256);
        offer_.nodes_together += (steps.room - share_in(steps.room).total()).rounded_down_to(step);

        steps.qemu = share_in(steps.room - steps.unbound);
        // Unbound VMs move a node's total whenever they touch memory, so its steps are larger then.
        const Bytes coarse = steps.unbound > Bytes{} ? rounding_step(node.memory, 64) : step;
        steps.ordinary = steadied((steps.room - steps.unbound - steps.qemu.total()).rounded_down_to(coarse),
                                  coarse, before(offer_.nodes.size() + 1));
        steps.ordinary = with_guests_that_fit(steps.ordinary, steps);
        offer_.nodes.push_back(steps);
    }

    void settle_host() {
        OfferSteps& whole = offer_.host;
        const Bytes step = rounding_step(allowed_, 256);
        // A limit less a share of a set size does not move, so it needs no rounding.
        const bool moves =
            policy_.headroom.automatic || !offer_.room.limit || whole.room != offer_.room.limit->value;
        const Bytes left = (whole.room - whole.qemu.total()).rounded_down_to(moves ? step : Bytes{1024});
        whole.ordinary = std::min(left, offer_.nodes_together);
        if (moves || whole.ordinary < left) whole.ordinary = steadied(whole.ordinary, step, before(0));
        whole.ordinary = with_guests_that_fit(whole.ordinary, whole);

        whole.total = total_with_pages(whole, offer_.whole_pools);
        whole.capacity = whole.room + std::max(whole.pages, whole.load.hugepages);
        if (host_.slice.hugepages_charged) {
            const Bytes most = std::max(whole.ordinary + whole.load.hugepages,
                                        (under_limit() - whole.qemu.total()).rounded_down_to(step));
            whole.total = std::min(whole.total, most);
            whole.capacity = std::min(whole.capacity, under_limit());
        }
    }

    const Host& host_;
    const Policy& policy_;
    Bytes allowed_;
    Offer offer_;
    Occupancy occupancy_;
    Forecast forecast_;
};

}  // namespace

std::vector<Bytes> Offer::steady_figures() const {
    std::vector<Bytes> figures{host.ordinary};
    for (const auto& node : nodes) figures.push_back(node.ordinary);
    return figures;
}

// Pages that nobody is shown to hold, such as those of a file left in hugetlbfs, can be in any pool. What a
// VM holds is certain where it is bound to one node.
std::vector<NodePages> pages_of_running_vms(const Host& host) {
    std::vector<NodePages> pools;
    for (const auto& node : host.topology.nodes) {
        for (const auto& pool : node.pools) {
            const auto gone = pool.free + pages_in(host.pages_outside, node.id, pool.page_size);
            if (gone < pool.pages) pools.push_back({node.id, pool.page_size, pool.pages - gone});
        }
    }
    Bytes unexplained = size_of(pools);
    NodeBytes certain;
    for (const auto& vm : host.vms) {
        unexplained = unexplained - vm.hugepages;
        if (vm.parts.size() == 1 && vm.parts.front().nodes.size() == 1)
            certain[vm.parts.front().nodes.lowest()] += vm.hugepages;
    }
    for (auto& pool : pools) {
        const Bytes size = std::max(pool.size() - unexplained, std::min(pool.size(), certain[pool.node]));
        certain[pool.node] = certain[pool.node] - size;
        pool.pages = size.count / pool.page_size.count;
    }
    return pools;
}

Offer make_offer(const Host& host, const Policy& policy, const NodeBytes& pages, Bytes allowed) {
    return OfferMaker(host, policy, allowed).make(pages);
}

}  // namespace sliceprobe

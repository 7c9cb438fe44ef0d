#include "model/capacity/offer.hpp"

namespace sliceprobe {
namespace {

// A total is rounded down to this part of its room, so that a QEMU more or less does not move it.
constexpr std::uint64_t steps_in_a_total = 256;
// Beyond the usual share, QEMU gets more in steps of this part of the room.
constexpr std::uint64_t steps_for_many_qemus = 64;
// Unbound VMs take more of a node whenever they touch memory, so they count in much larger steps.
constexpr std::uint64_t steps_for_unbound_vms = 32;

// Containers live at the root of the cgroups, and libvirt makes machine.slice.
bool runs_containers(const Host& host, const Policy& policy) {
    return policy.runs_containers.value_or(host.slice.path.is_root() && !host.has_vm_slice) &&
           host.vms.empty();
}

class OfferMaker {
public:
    OfferMaker(const Host& host, const Policy& policy, Room room, Occupancy occupancy, Bytes allowed)
        : host_(host),
          policy_(policy),
          headroom_(policy.headroom.size +
                    Bytes{scaled(allowed.count, policy.headroom.hundredths_of_percent, 10'000)}),
          offer_{.room = std::move(room),
                 .whole_pools = policy.hugepages_on_top,
                 .share_is_set = !policy.headroom.automatic},
          occupancy_(std::move(occupancy)) {
        // Overcommit is a bet that guests leave some of their memory untouched.
        if (host.booked.overcommit.is_on) occupancy_.unbound_expected.clear();
    }

    Offer make(NodeBytes pages) && {
        offer_on_host(size_of(pages));
        NodeBytes in_use;
        for (const auto& pool : pages_of_running_vms(host_)) in_use[pool.node] += pool.size();
        for (const auto& node : offer_.room.nodes) offer_on_node(node, pages[node.id], in_use[node.id]);
        return std::move(offer_);
    }

private:
    void take_qemus_share(OfferSteps& steps, const Crowd& crowd) const {
        if (offer_.share_is_set) {
            // A node gets its part of a share that the administrator has set.
            steps.share = in_proportion(headroom_, steps.room, offer_.host.room).rounded_up_to(one_mib);
        } else if (!runs_containers(host_, policy_)) {
            const Load load = with_resting_vms(steps.load, crowd, policy_.overhead);
            steps.share = usual_share(steps.room).rounded_up_to(one_mib);
            const Bytes usual =
                (steps.room - steps.share).rounded_down_to(step_for(steps.room, steps_in_a_total));
            steps.rounding = steps.room - steps.share - usual;
            const Bytes more = needed_share(steps.room, load, policy_.overhead) - (steps.room - usual);
            steps.more = std::min(usual, more.rounded_up_to(step_for(steps.room, steps_for_many_qemus)));
        }
        steps.ordinary = steps.room - steps.share - steps.rounding - steps.more;
    }

    // oned charges a VM's hugepages to the totals, and cannot tell them from ordinary memory there.
    Bytes total_with_pages(const OfferSteps& steps) const {
        const Bytes safe = steps.ordinary + steps.load.hugepages;
        if (!offer_.whole_pools) return safe;
        return std::max(safe, steps.pages + std::min(steps.load.guests, steps.ordinary));
    }

    void offer_on_host(Bytes pages) {
        const bool charged = host_.slice.hugepages_charged;
        OfferSteps& whole = offer_.host;
        whole.pages = pages;
        whole.load = occupancy_.counted;
        whole.load.hugepages = std::min(whole.load.hugepages, hugepages_in_use(host_.topology));

        Bytes under_limit = offer_.room.under_limit.value_or(beyond_any_memory);
        for (const auto& vm : host_.vms)
            under_limit = under_limit - (charged && !vm.is_counted ? vm.hugepages : Bytes{});
        const Bytes left =
            std::min(offer_.room.on_nodes, under_limit - (charged ? whole.load.hugepages : Bytes{}));
        whole.uncounted = std::min(left, occupancy_.uncounted.rounded_up_to(one_mib));
        whole.room = (left - whole.uncounted).rounded_down_to(one_mib);
        take_qemus_share(whole, host_.booked.crowd);

        whole.total = total_with_pages(whole);
        whole.capacity = whole.room + std::max(whole.pages, whole.load.hugepages);
        if (!charged) return;
        whole.capacity = std::min(whole.capacity, under_limit - whole.uncounted);
        whole.total = std::min(whole.total, whole.capacity - (whole.room - whole.ordinary));
    }

    void offer_on_node(const NodeRoom& node, Bytes pages, Bytes pages_in_use) {
        const OfferSteps& whole = offer_.host;
        OfferSteps steps{.untouched = occupancy_.unbound_expected[node.id],
                         .load = occupancy_.bound[node.id],
                         .pages = pages};
        steps.load.hugepages = pages_in_use;
        steps.uncounted =
            std::min(node.ordinary(), occupancy_.uncounted_bound[node.id].rounded_up_to(one_mib));
        const Bytes unbound = occupancy_.unbound_held[node.id] + steps.untouched;
        steps.unbound = std::min(node.ordinary() - steps.uncounted,
                                 unbound.rounded_up_to(step_for(node.memory, steps_for_unbound_vms)));
        steps.room = std::min(node.ordinary() - steps.uncounted - steps.unbound, whole.room);

        const auto crowd = host_.booked.crowds_on_nodes.find(node.id);
        take_qemus_share(steps, crowd == host_.booked.crowds_on_nodes.end() ? Crowd{} : crowd->second);
        steps.ordinary = std::min(steps.ordinary, whole.ordinary);
        steps.total = std::min(total_with_pages(steps), whole.total);
        steps.capacity = std::max(
            steps.total, std::min(node.ordinary() - steps.uncounted - unbound + pages, whole.capacity));
        offer_.nodes.push_back(steps);
    }

    const Host& host_;
    const Policy& policy_;
    Bytes headroom_;
    Offer offer_;
    Occupancy occupancy_;
};

}  // namespace

// Some pages in use have no known holder, such as those of a file left in hugetlbfs. They can be in any pool,
// so they come off each one. Only a VM that is bound to one node is known to have its pages there.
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
        if (!vm.is_counted) continue;
        unexplained = unexplained - vm.hugepages;
        if (const auto node = vm.only_node()) certain[*node] += vm.hugepages;
    }
    for (auto& pool : pools) {
        const Bytes size = std::max(pool.size() - unexplained, std::min(pool.size(), certain[pool.node]));
        certain[pool.node] = certain[pool.node] - size;
        pool.pages = size.count / pool.page_size.count;
    }
    return pools;
}

Offer make_offer(const Host& host, const Policy& policy, Room room, Occupancy occupancy,
                 const NodeBytes& pages, Bytes allowed) {
    return OfferMaker(host, policy, std::move(room), std::move(occupancy), allowed).make(pages);
}

}  // namespace sliceprobe

#include "model/facts/budget.hpp"
#include "model/findings/oned.hpp"
#include "model/phrases.hpp"

namespace sliceprobe::rules {

void limits_overcommitted(const Facts& facts, Found& found) {
    const Topology& topology = facts.host.topology;
    const Bytes reserve = kernel_reserve(topology);
    const char* consequence =
        "The host can run out of memory, and kill a VM, while every slice is within its limit.";
    if (const Bytes sum = taken_in_all(facts); sum + reserve > topology.memory) {
        std::vector<std::string> terms;
        if (const Group* ours = limited_level(facts); ours->own_memory_limit)
            terms.push_back(fmt::format("{} {}", ours->path.name(), limit_text(ours->own_memory_limit)));
        for (const auto& [name, size] : taken_beside_vms(facts))
            terms.push_back(fmt::format("{} {}", name, human(size)));
        found.add({.evidence = fmt::format("{} = {}, but the host has {}, and its kernel needs {}",
                                           first_few(terms, " + "), human(sum), human(topology.memory),
                                           human(reserve)),
                   .consequence = consequence,
                   .choices = {"Lower a limit, or shrink the hugepage pools.",
                               "Move VMs away first if they need what they have."}});
    }
    if (facts.around.available && *facts.around.available < reserve) {
        found.add(
            {.evidence = fmt::format("the host has {} available, and its kernel needs {}",
                                     human(*facts.around.available), human(reserve)),
             .consequence = consequence,
             .choices = {"Find what holds the memory with systemd-cgtop -m, and give its slice a limit.",
                         "Move VMs away."},
             .subject = "available"});
    }
}

void no_room_for_qemu(const Facts& facts, Found& found) {
    const Room room = room_of(facts.host);
    const auto& hard = facts.host.slice.memory_max;
    const Bytes promised = promised_memory(facts);
    Bytes pools;
    for (const auto& node : room.nodes) pools += facts.host.slice.hugepages_charged ? node.pools : Bytes{};
    const Bytes unreclaimable =
        facts.own_group() == nullptr ? Bytes{} : facts.own_group()->unreclaimable.value_or(Bytes{});
    const std::string sum = fmt::format("the guests and QEMU's own memory come to {}", human(promised));
    std::string evidence;
    // Where oned overcommits on purpose, what the VMs really hold is watched instead.
    if (facts.is_overcommitted()) return;
    if (room.limit && promised > room.limit->value) {
        evidence = fmt::format("{}, but the limit is {}", sum, human(room.limit->value));
    } else if (const Bytes there = capped(room.on_nodes + pools, room.under_limit); promised > there) {
        evidence = fmt::format("{}, but the kernel and the other cgroups leave {}", sum, human(there));
    } else if (hard &&
               unreclaimable + std::min(facts.policy.overhead.fixed(), Bytes{hard->value.count / 32}) >
                   hard->value &&
               unreclaimable > promised) {
        evidence = fmt::format("the slice holds {} that the kernel cannot reclaim, and the limit is {}",
                               human(unreclaimable), human(hard->value));
    } else {
        return;
    }
    found.add({.evidence = std::move(evidence),
               .consequence = "Once the guests touch all their memory, the kernel kills one of them.",
               .choices = {"Move a VM away.",
                           "To overcommit on purpose, set a negative RESERVED_MEM on the host or its cluster "
                           "in OpenNebula."}});
}

void vm_limit_too_low(const Facts& facts, Found& found) {
    const bool charged = facts.host.slice.hugepages_charged;
    std::vector<std::string> cases;
    for (const auto& vm : facts.around.vms) {
        const Bytes needed = facts.policy.overhead.full_charge(vm, charged);
        if (vm.own_limit && vm.guest_memory && needed > *vm.own_limit &&
            facts.host.slice.path.holds(vm.cgroup))
            cases.push_back(fmt::format("{} needs {} with QEMU's own, but its own limit is {}", vm.name,
                                        human(needed), human(*vm.own_limit)));
    }
    if (cases.empty()) return;
    found.add({.evidence = first_few(cases, "; "),
               .consequence = "Once that guest touches all its memory, the kernel kills it.",
               .choices = {"Raise the hard_limit in its <memtune>, or take it out."}});
}

void node_overbooked(const Facts& facts, Found& found) {
    const Room room = room_of(facts.host);
    Occupancy occupancy =
        occupancy_of(facts.host.vms, room, facts.policy.overhead, facts.host.slice.hugepages_charged);
    for (const auto& set : bound_sets(occupancy)) {
        const Bytes there = room.ordinary_on(set.nodes);
        // Unbound VMs can fill a node. That harms a bound guest only if it has memory left to touch.
        const bool may_grow = std::ranges::any_of(facts.host.vms, [&](const Vm& vm) {
            return set.sizes.contains(vm.name) &&
                   vm.unreclaimable() < vm.chargeable_guest(facts.host.slice.hugepages_charged);
        });
        const bool crowded = may_grow && set.bound + set.unbound > there;
        if (set.bound <= there && !crowded) continue;
        std::vector<std::string> names;
        names.reserve(set.sizes.size());
        for (const auto& entry : set.sizes) names.push_back(entry.first);
        found.add(
            {.evidence = fmt::format("{} with QEMU's own are bound to node {} ({}), {}which has {} for VMs",
                                     human(set.bound), set.nodes.ranges(), first_few(names),
                                     set.unbound == Bytes{}
                                         ? ""
                                         : fmt::format("where other VMs hold {}, and ", human(set.unbound)),
                                     human(there)),
             .consequence =
                 "Once those guests touch all their memory, the kernel kills a VM on that node, whatever "
                 "the other nodes have free.",
             .choices = {"Move a VM off that node."},
             .subject = set.nodes.ranges()});
    }
}

void near_limit(const Host& /*host*/, const Capacity& capacity, Found& found) {
    if (!capacity.fullness) return;
    const Fullness& fullness = *capacity.fullness;
    if (fullness.is_near_limit) {
        found.add({.evidence = fmt::format("the VMs hold {} of {}, and can take more than is left",
                                           human(fullness.held), human(fullness.room)),
                   .consequence =
                       "If they do, the kernel kills one. The host takes no new VM until it has room again.",
                   .choices = {"Migrate a VM away, or power one off."}});
    }
    for (const unsigned node : fullness.nodes_near_limit) {
        found.add({.evidence =
                       fmt::format("VMs hold {} on node {}, and those bound to it can take more than is left",
                                   human(fullness.held_on_nodes.at(node)), node),
                   .consequence = "If they do, the kernel kills a VM on that node. The node takes no new VM "
                                  "until it has room again.",
                   .choices = {"Migrate a VM that has memory on that node away, or power one off."},
                   .subject = std::to_string(node)});
    }
}

void slice_near_limit(const Facts& facts, Found& found) {
    for (const auto& other : facts.around.neighbours) {
        if (!other.own_memory_limit || !other.unreclaimable) continue;
        const Bytes limit = *other.own_memory_limit;
        if (*other.unreclaimable <= limit - limit / 10) continue;
        found.add({.evidence = fmt::format("{} holds {} that the kernel cannot reclaim, and its limit is {}",
                                           other.path.name(), human(*other.unreclaimable), human(limit)),
                   .consequence = "At the limit, the kernel kills one of its processes.",
                   .choices = ways_to_more_memory(facts, other),
                   .subject = other.path.text()});
    }
}

void surplus_pages(const Facts& facts, Found& found) {
    for (const auto& node : facts.host.topology.nodes) {
        for (const auto& pool : node.pools) {
            const auto lasting = pool.pages - pool.surplus;
            const auto held = pages_in(pages_of_running_vms(facts.host), node.id, pool.page_size);
            if (held <= lasting || facts.around.pages_on_demand.contains(pool.page_size)) continue;
            Finding finding = pages_short_finding({node.id, pool.page_size, held}, lasting);
            finding.evidence += " once they are free";
            finding.consequence =
                "The pool was set lower while they were in use, so such a VM cannot start again once it is "
                "off.";
            found.add(Severity::warning, std::move(finding));
        }
    }
}

// QEMU's share is for small VMs. A host of large ones can give most of it to guests.
void share_unused(const Facts& facts, Found& found) {
    if (!facts.capacity.offer || facts.capacity.offer->share_is_set) return;
    const OfferSteps& whole = facts.capacity.offer->host;
    const bool nearly_full = whole.load.guests >= whole.ordinary / 10 * 9 && whole.load.guests <= whole.room;
    const Bytes when_full = in_proportion(whole.room, whole.load.qemu, whole.load.ordinary());
    const Bytes safe = (when_full + when_full / 2).rounded_up_to(one_mib * 256);
    if (whole.load.vms == 0 || !nearly_full || safe * 2 > whole.share) return;
    found.add(
        {.evidence =
             fmt::format("the host is nearly full, and its QEMUs need {} of the {} that are kept for them",
                         human(whole.load.qemu), human(whole.share)),
         .consequence = "Guests could have more memory here, as long as the VMs stay as large as these.",
         .choices = {fmt::format(
             "If they will, put 'headroom = {}M' in the fleet's settings, in a section for this host.",
             safe.count / one_mib.count)}});
}

void no_headroom(const Facts& facts, Found& found) {
    if (facts.policy.headroom.is_set()) return;
    found.add(
        {.evidence = "all that the kernel allows is offered to guests",
         .consequence =
             "QEMU, the kernel and the other slices need memory too, so a VM can be killed on a full host.",
         .choices = {"Take 'headroom = 0' out of the settings."}});
}

}  // namespace sliceprobe::rules

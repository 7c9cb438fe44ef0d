#include "model/findings/phrases.hpp"
#include "model/findings/slice.hpp"

namespace sliceprobe {
namespace {

void unreadable_record(const Host& host, Found& found) {
    if (host.applied_trouble.empty()) return;
    found.add(
        {.evidence = host.applied_trouble,
         .consequence = "The layout may have given the free hugepages to other slices, so none is offered.",
         .choices = {"If the file is sound, let every user read it and enter its folders.",
                     "If it is damaged, run 'slicectl apply'."},
         .subject = "record"});
}

void unreadable_neighbours(const Host& host, Found& found) {
    std::vector<std::string> troubles;
    for (const auto& group : host.neighbours.groups) {
        if (!group.trouble.empty()) troubles.push_back(group.trouble);
    }
    if (troubles.empty()) return;
    found.add({.evidence = first_few(troubles, ", ", 2),
               .consequence = "What that cgroup may take is unknown, so VMs are offered less.",
               .choices = {"Let every user read its files, as the kernel does by default."},
               .subject = "neighbours"});
}

// A total has only the pages that are in use, so a VM on pages must fit in the ordinary memory that is left.
void pages_beyond_totals(const Host& host, const Capacity& capacity, const Offer& offer, Found& found) {
    Bytes on_nodes;
    for (std::size_t i = 0; i < offer.nodes.size(); ++i) {
        const OfferSteps& node = offer.nodes[i];
        if (capacity.nodes[i].usable) on_nodes += std::min(node.pages - node.load.hugepages, node.unbooked());
    }
    const Bytes free = offer.host.pages - offer.host.load.hugepages;
    const Bytes largest = std::min(on_nodes, offer.host.unbooked());
    if (largest >= free) return;
    Bytes smallest_vm{std::uint64_t{256} << 20};
    for (const auto& node : capacity.nodes) {
        for (const auto& pool : node.pools)
            smallest_vm = std::max(smallest_vm, pool.free == 0 ? Bytes{} : pool.page_size);
    }
    found.add(largest < smallest_vm ? Severity::warning : Severity::note,
              {.evidence = fmt::format("{} of hugepages are free, but the next VM can have only {} of them",
                                       human(free), human(largest)),
               .consequence = "oned counts hugepages as memory, and the totals leave no more room than that.",
               .choices = {
                   offer.whole_pools || host.slice.hugepages_charged
                       ? "Raise the limit, or shrink the pools."
                       : "Install sliceprobe-tools. With its hook in force, the whole pools are offered."}});
}

void pages_beyond_limit(const Capacity& capacity, Found& found) {
    const Bytes pools = capacity.offered_pools();
    if (!capacity.limit || capacity.pools_on_top || pools <= capacity.limit->value) return;
    found.add({fmt::format("the usable pools hold {}, but the limit is {}", human(pools),
                           human(capacity.limit->value)),
               "oned counts hugepages as memory, so it never schedules the pages past the limit. Raise the "
               "limit, shrink the pools, or report the offer."});
}

}  // namespace

namespace rules {

void nothing_offered(const Host& /*host*/, const Capacity& capacity, Found& found) {
    if (!capacity.offer) return;
    const OfferSteps& whole = capacity.offer->host;
    const Bytes allowed = capacity.allowed_memory.memory;
    if (whole.total > Bytes{} || allowed == Bytes{}) return;
    found.add({.evidence = fmt::format(
                   "of the {} that are allowed, the host's other needs leave {}, and the headroom is {}",
                   human(allowed), human(whole.room), human(whole.qemu.total())),
               .consequence = "No VM is placed on this host.",
               .choices = {
                   "See what takes the memory with 'probe explain', and lower that limit or the headroom."}});
}

void unreadable_file(const Host& host, const Capacity& capacity, Found& found) {
    unreadable_record(host, found);
    if (capacity.offer) unreadable_neighbours(host, found);
}

void hugepages_stranded(const Host& host, const Capacity& capacity, Found& found) {
    if (capacity.offer) return pages_beyond_totals(host, capacity, *capacity.offer, found);
    pages_beyond_limit(capacity, found);
}

}  // namespace rules
}  // namespace sliceprobe

#include "model/findings/phrases.hpp"
#include "model/findings/slice.hpp"

namespace sliceprobe {
namespace {

void unreadable_record(const Host& host, Findings& found) {
    if (host.applied_trouble.empty()) return;
    found.push_back(
        {.name = "unreadable-file",
         .evidence = host.applied_trouble,
         .consequence = "The layout may have given the free hugepages to other slices, so none is offered.",
         .choices = {"If the file is sound, let every user read it and enter its folders.",
                     "If it is damaged, run 'slicectl apply'."},
         .subject = "record"});
}

void unreadable_neighbours(const Host& host, Findings& found) {
    std::vector<std::string> troubles;
    for (const auto& group : host.neighbours.groups) {
        if (!group.trouble.empty()) troubles.push_back(group.trouble);
    }
    if (troubles.empty()) return;
    found.push_back({.name = "unreadable-file",
                     .evidence = first_few(troubles, ", ", 2),
                     .consequence = "What that cgroup may take is unknown, so VMs are offered less.",
                     .choices = {"Let every user read its files, as the kernel does by default."},
                     .subject = "neighbours"});
}

void nothing_offered(const Offer& offer, Bytes allowed, Findings& found) {
    const OfferSteps& whole = offer.host;
    if (whole.total > Bytes{} || allowed == Bytes{}) return;
    found.push_back(
        {.name = "nothing-offered",
         .evidence = fmt::format(
             "of the {} that are allowed, the host's other needs leave {}, and the headroom is {}",
             human(allowed), human(whole.room), human(whole.qemu.total())),
         .consequence = "No VM is placed on this host.",
         .choices = {
             "See what takes the memory with 'probe explain', and lower that limit or the headroom."}});
}

// A total has only the pages that are in use, so a VM on pages must fit in the ordinary memory that is left.
void pages_beyond_totals(const Host& host, const Capacity& capacity, const Offer& offer, Findings& found) {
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
    found.push_back(
        {.name = "hugepages-stranded",
         .severity = largest < smallest_vm ? Severity::warning : Severity::note,
         .evidence = fmt::format("{} of hugepages are free, but the next VM can have only {} of them",
                                 human(free), human(largest)),
         .consequence = "oned counts hugepages as memory, and the totals leave no more room than that.",
         .choices = {
             offer.whole_pools || host.slice.hugepages_charged
                 ? "Raise the limit, or shrink the pools."
                 : "Install sliceprobe-tools. With its hook in force, the whole pools are offered."}});
}

}  // namespace

void offer_findings(const Host& host, const Capacity& capacity, Findings& found) {
    unreadable_record(host, found);
    if (!capacity.offer) return;
    unreadable_neighbours(host, found);
    nothing_offered(*capacity.offer, capacity.allowed_memory.memory, found);
    pages_beyond_totals(host, capacity, *capacity.offer, found);
}

}  // namespace sliceprobe

#include "model/findings/oned.hpp"
#include "model/findings/slice.hpp"
#include "model/phrases.hpp"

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
        for (const auto& slice : group.limited_slices) {
            if (!slice.trouble.empty()) troubles.push_back(slice.trouble);
        }
    }
    if (troubles.empty()) return;
    found.add({.evidence = first_few(troubles, ", ", 2),
               .consequence = "What that cgroup may take is unknown, so VMs are offered less.",
               .choices = {"Let every user read its files, as the kernel does by default."},
               .subject = "neighbours"});
}

// A total has only the pages that are in use, so a VM on pages must fit in the ordinary memory on offer.
void pages_beyond_totals(const Capacity& capacity, const Offer& offer, Found& found) {
    const auto most_in = [&](const OfferSteps& steps) {
        return offer.whole_pools ? steps.total : steps.ordinary;
    };
    Bytes on_nodes;
    for (std::size_t i = 0; i < offer.nodes.size(); ++i) {
        if (capacity.nodes[i].usable) on_nodes += std::min(offer.nodes[i].pages, most_in(offer.nodes[i]));
    }
    const Bytes largest = std::min(on_nodes, most_in(offer.host));
    if (largest >= offer.host.pages) return;
    Finding finding = stranded_pages_finding(offer.host.pages, largest);
    if (offer.whole_pools) finding.choices = {"Raise the limit, or shrink the pools."};
    const bool mostly_pages = !offer.whole_pools && offer.host.pages > offer.host.ordinary;
    if (mostly_pages) finding.evidence += " without 'hugepages = on-top'";
    found.add(mostly_pages ? Severity::warning : Severity::note, std::move(finding));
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
                   "of the {} that are allowed, the host's other needs leave {}, and QEMU's share is {}",
                   human(allowed), human(whole.room), human(whole.share + whole.rounding + whole.more)),
               .consequence = "No VM is placed on this host.",
               .choices = {
                   "See what takes the memory with 'probe explain', and lower that limit or the headroom."}});
}

void unreadable_file(const Host& host, const Capacity& capacity, Found& found) {
    unreadable_record(host, found);
    if (capacity.offer) unreadable_neighbours(host, found);
}

void hugepages_stranded(const Host& /*host*/, const Capacity& capacity, Found& found) {
    if (capacity.offer) return pages_beyond_totals(capacity, *capacity.offer, found);
    pages_beyond_limit(capacity, found);
}

}  // namespace rules
}  // namespace sliceprobe

#include "model/fleet/fleet.hpp"

#include <fmt/format.h>

#include "model/findings/table.hpp"
#include "model/fleet/books.hpp"

namespace sliceprobe {

std::optional<std::chrono::seconds> Fleet::age_of_report(const OnedHost& host) const {
    if (!host.is_ours() || !host.reported || *host.reported > now + clock_tolerance) return std::nullopt;
    return std::max(now - *host.reported, std::chrono::seconds(0));
}

const HostNotes& Fleet::notes_on(const OnedHost& host) const {
    static const HostNotes no_notes;
    return notes.contains(host.id) ? notes.at(host.id) : no_notes;
}

// Our attributes stay when the stock probes take over, and only the figures beside them give that away.
std::string sign_of_stock_report(const OnedHost& host) {
    if (host.probe_has_failed() && host.total_cpu > 0)
        return fmt::format("the host is closed, yet TOTALCPU is {}", host.total_cpu);
    if (!host.allowed.empty() && host.total_cpu > 100 * host.allowed.size()) {
        return fmt::format("TOTALCPU is {}, but the slice has {} CPUs", host.total_cpu, host.allowed.size());
    }
    for (const auto& node : host.nodes) {
        if (node.total_kib > 0 && !host.can_use(node))
            return fmt::format("node {} offers memory that the slice cannot use", node.id);
    }
    return {};
}

bool is_crowded_out(const OnedHost& host, const OnedNode& node) {
    // QEMU's share and the rounding leave nothing of a smaller room.
    constexpr Bytes least_useful_room = one_gib * 2;
    const auto room = host.room.nodes.find(node.id);
    return room != host.room.nodes.end() && room->second - node.hugepages() < least_useful_room &&
           host.can_use(node);
}

std::string why_node_is_closed(const OnedHost& host, const OnedNode& node) {
    if (!host.is_ours() || host.probe_has_failed() || host.is_offline() || node.total_kib != 0 ||
        node.usage_kib < 0)
        return {};
    if (!host.can_pin_on(node)) return "the slice has no CPU there that VMs may be pinned to";
    if (!host.has_memory_of(node.id)) return "the slice may not use its memory";
    if (host.is_held() || !host.told("near-limit").empty()) return {};
    return is_crowded_out(host, node)
               ? "other slices, and VMs that are bound to no node, take all its memory"
               : "the host's report gives it none, and 'probe explain' there shows why";
}

std::vector<HostStatus> host_statuses(const Fleet& fleet) {
    std::vector<HostStatus> statuses;
    statuses.reserve(fleet.hosts.size());
    for (const auto& host : fleet.hosts) {
        const auto applies = [&](const Rule& rule) { return host.is_ours() || rule.is(any_host); };
        Findings found;
        run_rules<OnGrant>(found, applies, host, granted_by_report(host));
        run_rules<OnBooks>(found, applies, host);
        run_rules<OnFleetHost>(found, applies, host, fleet);
        add_cures_with_new_pins(host, found);
        statuses.push_back({&host, fleet.age_of_report(host), std::move(found)});
    }
    return statuses;
}

}  // namespace sliceprobe

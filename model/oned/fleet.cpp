#include "model/oned/fleet.hpp"

#include <fmt/format.h>

#include "model/findings/table.hpp"
#include "model/oned/granted.hpp"
#include "model/oned/moves.hpp"

namespace sliceprobe {

std::optional<std::chrono::seconds> Fleet::age_of_report(const OnedHost& host) const {
    if (!host.is_ours() || !host.reported || *host.reported > now + clock_tolerance) return std::nullopt;
    return std::max(now - *host.reported, std::chrono::seconds(0));
}

const OnedCluster* Fleet::cluster_of(const OnedHost& host) const {
    const auto cluster = std::ranges::find(clusters, host.cluster, &OnedCluster::id);
    return cluster == clusters.end() ? nullptr : &*cluster;
}

// Our attributes stay when the stock probes take over, and only the figures beside them give that away.
std::string sign_of_stock_report(const OnedHost& host) {
    if (host.in_error() && host.total_cpu > 0)
        return fmt::format("the host is closed, yet TOTALCPU is {}", host.total_cpu);
    if (!host.allowed.empty() && host.total_cpu > 100 * host.allowed.size()) {
        return fmt::format("TOTALCPU is {}, but the slice has {} CPUs", host.total_cpu, host.allowed.size());
    }
    const CpuSet forbidden = host.forbidden();
    for (const auto& node : host.nodes) {
        const bool unusable =
            (host.mems && !host.mems->contains(node.id)) || (node.cpus() - forbidden).empty();
        if (unusable && node.total_kib > 0)
            return fmt::format("node {} offers memory that the slice cannot use", node.id);
    }
    return {};
}

// QEMU's share and the rounding take a room that is this small.
bool is_crowded_out(const OnedHost& host, const OnedNode& node) {
    const auto room = host.room.nodes.find(node.id);
    return room != host.room.nodes.end() && room->second - node.hugepages() < one_gib * 2 &&
           !(node.cpus() - host.forbidden()).empty() && (!host.mems || host.mems->contains(node.id));
}

std::string why_node_is_closed(const OnedHost& host, const OnedNode& node) {
    if (!host.is_ours() || host.in_error() || host.is_offline() || node.total_kib != 0 || node.usage_kib < 0)
        return {};
    if ((node.cpus() - host.forbidden()).empty())
        return "the slice has no CPU there that VMs may be pinned to";
    if (host.mems && !host.mems->contains(node.id)) return "the slice may not use its memory";
    const bool has_a_finding = host.held_since || !host.told("node-held").empty() ||
                               !host.told("pins-held").empty() || !host.told("near-limit").empty();
    if (has_a_finding) return {};
    return is_crowded_out(host, node)
               ? "other slices, and VMs that are bound to no node, take all its memory"
               : "the host's report gives it none, and 'probe explain' there shows why";
}

Findings FleetStatus::outline() const {
    Findings all;
    const auto add = [&](const Findings& findings) {
        for (const auto& f : findings)
            all.push_back({.name = f.name, .severity = f.severity, .ignored = f.ignored});
    };
    add(front_end);
    for (const auto& status : hosts) add(status.findings);
    return all;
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

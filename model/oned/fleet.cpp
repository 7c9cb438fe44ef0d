#include "model/oned/fleet.hpp"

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
    Mover mover(fleet.hosts);
    std::vector<HostStatus> statuses;
    statuses.reserve(fleet.hosts.size());
    for (const auto& host : fleet.hosts) {
        const auto applies = [&](const Rule& rule) { return host.is_ours() || rule.is(any_host); };
        Findings found;
        run_rules<OnGrant>(found, applies, host, granted_by_report(host));
        run_rules<OnBooks>(found, applies, host);
        run_rules<OnFleetHost>(found, applies, host, fleet);
        mover.add_remedies(host, found);
        statuses.push_back({&host, fleet.age_of_report(host), std::move(found)});
    }
    return statuses;
}

}  // namespace sliceprobe

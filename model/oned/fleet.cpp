#include "model/oned/fleet.hpp"

#include <fmt/format.h>

#include <set>

#include "model/oned/remotes.hpp"

namespace sliceprobe {
namespace {

Remedy copy_probes_to(const OnedHost& host) {
    return fmt::format("runuser -u oneadmin -- onehost sync {} --force", host.id);
}

// Our attributes stay when the stock probes take over, and only the figures beside them give that away.
std::string sign_of_stock_report(const OnedHost& host) {
    if (host.in_error() && host.total_cpu > 0)
        return fmt::format("the host is closed, yet TOTALCPU is {}", host.total_cpu);
    if (!host.allowed.empty() && host.total_cpu > 100 * host.allowed.size()) {
        return fmt::format("TOTALCPU is {}, but the slice has {} CPUs", host.total_cpu, host.allowed.size());
    }
    for (const auto& node : host.nodes) {
        const bool unusable =
            (host.mems && !host.mems->contains(node.id)) || (node.cpus() - host.isolcpus).empty();
        if (unusable && node.total > Bytes{})
            return fmt::format("node {} offers memory that the slice cannot use", node.id);
    }
    return {};
}

void report_findings(const HostStatus& status, std::chrono::seconds stale_after, Findings& found) {
    const OnedHost& host = *status.host;
    if (const auto sign = sign_of_stock_report(host); !sign.empty()) {
        found.push_back(
            {"probe-lost", Severity::error, sign,
             "oned has the stock probes' figures, for the whole machine. Install on every front-end first.",
             copy_probes_to(host)});
    } else if (host.in_error()) {
        found.push_back({"host-closed", Severity::error, host.status,
                         "The probe fails, so the host takes no new VMs. Its running VMs are left alone."});
    } else if (host.status.starts_with("warning:")) {
        found.push_back({"host-warning", Severity::warning, host.status,
                         "Run 'probe check' on the host for the remedy."});
    }
    if (status.age && *status.age > stale_after && !host.offline) {
        found.push_back(
            {"report-stale", Severity::warning,
             fmt::format("our last report is over {} s old", stale_after.count()),
             "The host is down, has lost the probe, or has a wrong clock. oned may hold old figures.",
             copy_probes_to(host)});
    }
}

void placement_findings(const OnedHost& host, const OnedVm& vm, Findings& found) {
    const std::string subject = std::to_string(vm.id);
    const bool named = std::ranges::any_of(
        found, [&](const Finding& f) { return f.name == "vm-on-forbidden-cpu" && f.subject == subject; });
    if (const CpuSet forbidden = vm.cpus & host.isolcpus; !forbidden.empty() && !named) {
        found.push_back(forbidden_cpu_finding(vm.id, forbidden));
    }
    if (const NodeSet forbidden = vm.memory_nodes - host.mems.value_or(vm.memory_nodes); !forbidden.empty()) {
        found.push_back(
            {.name = "vm-on-forbidden-node",
             .severity = Severity::error,
             .evidence = fmt::format("VM {} has its memory on node {}", vm.id, forbidden.ranges()),
             .consequence = "The slice may not use that node, so the VM fails at its next start.",
             .remedy = fmt::format("onevm resched {}", vm.id),
             .subject = subject});
    }
}

void probe_missing(const OnedHost& host, bool left_out, Findings& found) {
    found.push_back(
        {"probe-missing", left_out ? Severity::note : Severity::warning,
         left_out ? "it is outside the canary" : "other hosts have our report, and this one has none",
         "oned schedules on it by the stock probes' figures, for the whole machine.",
         left_out ? Remedy() : copy_probes_to(host)});
}

}  // namespace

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
    std::multimap<std::uint64_t, const OnedVm*> vms;
    for (const auto& vm : fleet.vms) vms.emplace(vm.host, &vm);
    std::map<std::int64_t, const OnedCluster*> clusters;
    for (const auto& cluster : fleet.clusters) clusters.emplace(cluster.id, &cluster);
    const bool any_is_ours = std::ranges::any_of(fleet.hosts, &OnedHost::is_ours);

    std::vector<HostStatus> statuses;
    statuses.reserve(fleet.hosts.size());
    for (const auto& host : fleet.hosts) {
        HostStatus& status = statuses.emplace_back(HostStatus{&host});
        Findings& found = status.findings;
        if (!host.is_ours()) {
            const bool could_have_it =
                std::ranges::count(Remotes::drivers, host.driver) != 0 && !host.offline;
            // A host whose very first report failed has a status, and no slice yet.
            if (host.in_error() && host.total_cpu == 0) {
                report_findings(status, fleet.stale_after, found);
            } else if (any_is_ours && could_have_it) {
                probe_missing(host, fleet.left_out(host), found);
            }
            continue;
        }
        if (host.reported) status.age = std::max(fleet.now - *host.reported, std::chrono::seconds(0));
        found = oned_host_findings(host, granted_by_report(host));
        report_findings(status, fleet.stale_after, found);
        for (auto [at, end] = vms.equal_range(host.id); at != end; ++at)
            placement_findings(host, *at->second, found);
        if (const auto cluster = clusters.find(host.cluster); cluster != clusters.end()) {
            const OnedCluster& shared = *cluster->second;
            if (host.reserved_cpu.empty())
                double_reservation("onecluster", shared.id, "RESERVED_CPU", shared.reserved_cpu, found);
            if (host.reserved_memory.empty())
                double_reservation("onecluster", shared.id, "RESERVED_MEM", shared.reserved_memory, found);
        }
    }
    return statuses;
}

}  // namespace sliceprobe

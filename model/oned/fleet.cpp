#include "model/oned/fleet.hpp"

#include <fmt/format.h>

#include "model/findings/phrases.hpp"
#include "model/oned/books.hpp"
#include "model/oned/moves.hpp"
#include "model/oned/remotes.hpp"

namespace sliceprobe {
namespace {

// Clocks that differ by less than this are no reason to doubt a report.
constexpr std::chrono::seconds clock_tolerance(300);

Remedy copy_probes_to(const OnedHost& host) {
    return fmt::format("onehost sync {} --force", host.id);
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

void report_findings(const OnedHost& host, Findings& found) {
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
                         "Run 'probe check' on the host for the remedy. A hold ends without one, once oned "
                         "has caught up."});
    }
}

// Also sets the age, where the report has a date that can be believed.
void freshness_findings(HostStatus& status, const Fleet& fleet) {
    const OnedHost& host = *status.host;
    const bool ahead = host.reported && *host.reported > fleet.now + clock_tolerance;
    if (host.reported && !ahead) status.age = std::max(fleet.now - *host.reported, std::chrono::seconds(0));
    if (host.is_offline()) return;
    if (host.state != HostState::monitored && host.state != HostState::disabled) {
        status.findings.push_back({"host-unmonitored", Severity::warning,
                                   fmt::format("its state in oned is '{}'", name_of(host.state)),
                                   "No report arrives, so its slice may have changed unseen.",
                                   fmt::format("onehost show {}", host.id)});
    }
    if (ahead) {
        status.findings.push_back(
            {"report-stale", Severity::warning,
             fmt::format("our last report is dated over {} s ahead of this clock", clock_tolerance.count()),
             "Its age cannot be told, so oned may hold old figures. Set the clocks right."});
    } else if (status.age && *status.age > fleet.stale_after) {
        status.findings.push_back(
            {"report-stale", Severity::warning,
             fmt::format("our last report is over {} s old", fleet.stale_after.count()),
             "The host is down, has lost the probe, or has a wrong clock. oned may hold old figures.",
             copy_probes_to(host)});
    }
}

void placement_findings(const OnedHost& host, const CpuSet& forbidden, const OnedVm& vm, Findings& found) {
    const std::string subject = std::to_string(vm.id);
    const bool named = std::ranges::any_of(
        found, [&](const Finding& f) { return f.name == "vm-on-forbidden-cpu" && f.subject == subject; });
    if (const CpuSet cpus = vm.cpus() & forbidden; !cpus.empty() && !named)
        found.push_back(forbidden_cpu_finding(vm.id, cpus));
    if (const NodeSet nodes = host.mems ? vm.memory_nodes() - *host.mems : NodeSet{}; !nodes.empty()) {
        found.push_back(
            needing_new_pins(vm.id, {"vm-on-forbidden-node", Severity::error,
                                     fmt::format("VM {} has its memory on node {}", vm.id, nodes.ranges()),
                                     "The slice may not use that node, so the VM fails at its next start."}));
    }
}

void books_unchecked(const OnedHost& host, Findings& found) {
    const auto unseen = unaccounted_vms(host);
    if (unseen.empty()) return;
    found.push_back({"books-unchecked", Severity::warning,
                     fmt::format("oned has VM {} there, which 'onevm list' does not show", first_few(unseen)),
                     "Their pins and memory were not checked. Run this as a user who sees every VM."});
}

void findings_without_report(const OnedHost& host, const Fleet& fleet, Findings& found) {
    node_aborts_oned(host, found);
    if (!host.isolcpus_fault.empty()) found.push_back(unreadable_host_finding(host.isolcpus_fault));
    // A host whose very first report failed has a status, and no slice yet.
    if (host.in_error() && host.total_cpu == 0) return report_findings(host, found);
    if (std::ranges::count(Remotes::drivers, host.driver) == 0 || host.is_offline()) return;
    if (fleet.left_out(host)) {
        found.push_back({"probe-missing", Severity::note, "it is outside the canary",
                         "oned schedules on it by the stock probes' figures, for the whole machine."});
    } else if (host.is_erased() || !compare_reservations(host, host.listed).to_free.empty()) {
        found.push_back(
            {"report-erased", Severity::warning,
             "its template has lost the last report, as after an update without --append",
             "oned keeps that report's totals, but nothing shows whether its reservations are right. "
             "The next report mends that, and the timer asks for one.",
             "slicectl sync"});
    } else {
        found.push_back({"probe-missing", Severity::warning, "it has no report of ours",
                         host.total_cpu == 0 ? "oned has no figures for it yet."
                                             : "oned schedules on it without regard to its slice.",
                         copy_probes_to(host)});
    }
}

void cluster_findings(const OnedHost& host, const OnedCluster& cluster, Findings& found) {
    if (host.reserved_cpu.empty())
        double_reservation("onecluster", cluster.id, "RESERVED_CPU", cluster.reserved_cpu, found);
    if (host.reserved_memory.empty())
        double_reservation("onecluster", cluster.id, "RESERVED_MEM", cluster.reserved_memory, found);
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

Finding unreadable_host_finding(std::string reason) {
    return {"host-unreadable", Severity::warning, std::move(reason),
            "What depends on that value was not checked. Correct it with 'onehost update'."};
}

std::vector<HostStatus> host_statuses(const Fleet& fleet) {
    std::map<std::int64_t, const OnedCluster*> clusters;
    for (const auto& cluster : fleet.clusters) clusters.emplace(cluster.id, &cluster);
    Mover mover(fleet.hosts);

    std::vector<HostStatus> statuses;
    statuses.reserve(fleet.hosts.size());
    for (const auto& host : fleet.hosts) {
        HostStatus& status = statuses.emplace_back(HostStatus{&host});
        Findings& found = status.findings;
        if (!host.is_ours()) {
            findings_without_report(host, fleet, found);
            continue;
        }
        const Granted granted = granted_by_report(host);
        found = oned_host_findings(host, granted);
        report_findings(host, found);
        freshness_findings(status, fleet);
        for (const auto& vm : host.vms) {
            if (vm.host == host.id) placement_findings(host, granted.forbidden, vm, found);
        }
        if (fleet.vms_are_listed) books_unchecked(host, found);
        if (const auto cluster = clusters.find(host.cluster); cluster != clusters.end())
            cluster_findings(host, *cluster->second, found);
        mover.add_remedies(host, found);
    }
    return statuses;
}

void require_a_report(FleetStatus& status) {
    // A host that should have a report has a warning of its own already.
    const auto tells = [](const HostStatus& each) {
        return each.host->is_ours() || any_warning(each.findings);
    };
    if (std::ranges::any_of(status.hosts, tells)) return;
    status.front_end.push_back({"no-reports", Severity::warning,
                                status.hosts.empty() ? "oned lists no host" : "no host here has our report",
                                "Nothing was checked. See whether this user may list the hosts, and whether "
                                "they have the probe."});
}

}  // namespace sliceprobe

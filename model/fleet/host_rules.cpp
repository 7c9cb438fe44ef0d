// The findings of `status` about a host's report as a whole: whether it is there, ours and fresh.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/quoting.hpp"
#include "model/fleet/books.hpp"
#include "model/fleet/fleet.hpp"
#include "model/phrases.hpp"

namespace sliceprobe {
namespace {

Remedy copy_probes_to(const OnedHost& host) {
    return fmt::format("onehost sync {} --force", host.id);
}

// A host whose very first report failed has a status, and no slice yet.
bool has_our_status(const OnedHost& host) {
    return host.is_ours() || (host.probe_has_failed() && host.total_cpu == 0);
}

bool should_have_a_report(const OnedHost& host) {
    return !has_our_status(host) && std::ranges::count(Remotes::drivers, host.driver) != 0 &&
           !host.is_offline();
}

bool has_lost_its_report(const OnedHost& host) {
    return host.is_erased() || !compare_reservations(host, host.listed).to_free.empty();
}

}  // namespace

namespace rules {

void host_unreadable(const OnedHost& host, const Fleet& /*fleet*/, Found& found) {
    const std::string& fault = host.fault.empty() && !host.is_ours() ? host.isolcpus_fault : host.fault;
    if (!fault.empty())
        found.add({fault, "What depends on that value was not checked. Correct it with 'onehost update'."});
}

void probe_lost(const OnedHost& host, const Fleet& /*fleet*/, Found& found) {
    const std::string sign = has_our_status(host) ? sign_of_stock_report(host) : "";
    if (sign.empty()) return;
    found.add({sign,
               "oned has the stock probes' figures, for the whole machine. Install on every front-end first.",
               copy_probes_to(host)});
}

void host_closed(const OnedHost& host, const Fleet& /*fleet*/, Found& found) {
    if (!has_our_status(host) || !host.probe_has_failed() || !sign_of_stock_report(host).empty()) return;
    found.add(
        {.evidence = host.status,
         .consequence = "The probe fails, so the host takes no new VMs. Its running VMs are left alone.",
         .choices = {"Mend what the evidence names. For a file of the tree, mend it on the front-end and run "
                     "'onehost sync --force'."}});
}

void host_unreachable(const OnedHost& host, const Fleet& fleet, Found& found) {
    const std::string& failure = fleet.notes_on(host).ssh_failure;
    if (failure.empty() || host.is_offline()) return;
    found.add({failure, "The timer cannot take the host its confirmation. Mend oneadmin's SSH to it.",
               fmt::format("ssh -o BatchMode=yes -o ConnectTimeout=5 -- {} true && slicectl sync",
                           shell_word(host.name))});
}

void probe_missing(const OnedHost& host, const Fleet& fleet, Found& found) {
    if (!should_have_a_report(host)) return;
    if (fleet.notes_on(host).is_left_out) {
        found.add(Severity::note,
                  {"it is outside the canary",
                   "oned schedules on it by the stock probes' figures, for the whole machine."});
    } else if (!has_lost_its_report(host)) {
        found.add({"it has no report of ours",
                   host.total_cpu == 0 ? "oned has no figures for it yet."
                                       : "oned schedules on it without regard to its slice.",
                   copy_probes_to(host)});
    }
}

void report_erased(const OnedHost& host, const Fleet& fleet, Found& found) {
    if (!should_have_a_report(host) || fleet.notes_on(host).is_left_out || !has_lost_its_report(host)) return;
    found.add({"its template has lost the last report, as after an update without --append",
               "oned keeps that report's totals, but nothing shows whether its reservations are right. "
               "The next report mends that, and the timer asks for one.",
               "slicectl sync"});
}

void report_stale(const OnedHost& host, const Fleet& fleet, Found& found) {
    if (host.is_offline()) return;
    const auto age = fleet.age_of_report(host);
    if (host.state != HostState::monitored && host.state != HostState::disabled) {
        found.add({fmt::format("its state in oned is '{}'", name_of(host.state)),
                   "No report arrives, so its slice may have changed unseen.",
                   fmt::format("onehost show {}", host.id)});
    } else if (host.reported && !age) {
        found.add({fmt::format("our last report is dated over {} s ahead of this clock",
                               Fleet::clock_tolerance.count()),
                   "Its age cannot be told, so oned may hold old figures. Set the clocks right."});
    } else if (age && *age > fleet.stale_after) {
        found.add({fmt::format("our last report is over {} s old", fleet.stale_after.count()),
                   "The host is down, has lost the probe, or has a wrong clock. oned may hold old figures.",
                   copy_probes_to(host)});
    }
}

void vm_on_forbidden_node(const OnedHost& host, const Fleet& /*fleet*/, Found& found) {
    for (const auto& vm : host.vms) {
        const NodeSet nodes = host.mems && vm.host == host.id ? vm.memory_nodes() - *host.mems : NodeSet{};
        if (nodes.empty()) continue;
        found.add(
            needing_new_pins(vm.id, {fmt::format("VM {} has its memory on node {}", vm.id, nodes.ranges()),
                                     "The slice may not use that node, so the VM fails at its next start."}));
    }
}

void books_unchecked(const OnedHost& host, const Fleet& fleet, Found& found) {
    const auto unseen = unaccounted_vms(host);
    if (unseen.empty() || !fleet.vms_trouble.empty()) return;
    found.add({fmt::format("oned has VM {} there, which 'onevm list' does not show", first_few(unseen)),
               "Their pins and memory were not checked. Run this as a user who sees every VM."});
}

// This is for hosts that have yet to be upgraded. A current report carries the warning itself.
void mostly_hugepages(const OnedHost& host, const Fleet& fleet, Found& found) {
    auto finding = mostly_hugepages_in(host);
    if (finding && host.status.find("hugepages-stranded") == std::string::npos &&
        fleet.notes_on(host).strands_pages)
        found.add(std::move(*finding));
}

void host_renamed(const OnedHost& host, const Fleet& fleet, Found& found) {
    const Rename& rename = fleet.notes_on(host).rename;
    if (!rename.has_lost_anything()) return;
    auto lost = rename.lost_sections;
    std::vector<std::string> choices;
    if (rename.left_canary) {
        lost.emplace_back("its place in the canary");
        choices.push_back(
            fmt::format("Run the installer's --only again, with {} among the names.", host.name));
    }
    if (!rename.lost_sections.empty()) {
        choices.push_back(fmt::format("Change the section to match {}.", host.name));
        choices.push_back(fmt::format("If the host is to do without it, delete {}.",
                                      shell_word(fleet.notes_on(host).file)));
    }
    found.add({.evidence =
                   fmt::format("{}, and has lost {}",
                               rename.before.empty() ? "it has our report" : "it was called " + rename.before,
                               fmt::join(lost, " and ")),
               .consequence =
                   "Settings and the canary go by name. Once its agent restarts, the host runs without them.",
               .choices = std::move(choices)});
}

}  // namespace rules
}  // namespace sliceprobe

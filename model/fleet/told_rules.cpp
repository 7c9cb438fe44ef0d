// The findings of `status` that come with a host's report.

#include "base/quoting.hpp"
#include "model/findings/table.hpp"
#include "model/fleet/fleet.hpp"
#include "model/phrases.hpp"

namespace sliceprobe {
namespace {

// It names the probe in the host's copy of the tree, which every host has and which reads the fleet's
// settings.
std::string check_on_the_host(const Fleet& fleet) {
    return fmt::format(
        "For the cure, run this on the host, with its name in OpenNebula: {} check --host NAME",
        shell_word(fleet.on_hosts.ours() + "/probe"));
}

// After a failed start oned tries no other host. Most forms of `onevm recover` then lose RAM or disks.
void add_cure(const OnedVm& vm, Finding& finding) {
    using enum OnedVm::State;
    const auto onevm = [&](const char* words) { return fmt::format("onevm {} {}", words, vm.id); };
    if (vm.state == failed_at_first_boot) {
        finding.consequence =
            "It has never run, and oned keeps its place there. The remedy has the scheduler place it anew.";
        // The command checks the state first, because it would delete the disks of a VM that has run since.
        finding.remedy =
            fmt::format("{} -x | grep -q '<LCM_STATE>36<' && {}", onevm("show"), onevm("recover --recreate"));
    } else if (vm.state == failed_to_boot) {
        finding.consequence =
            "It is stuck on that host. Make room there, and paste the remedy. Do not run 'recover "
            "--recreate', which deletes its non-persistent disks.";
        finding.remedy = onevm("recover --retry");
        finding.choices = {
            fmt::format("To take it elsewhere, run '{}', wait until it shows as powered off, then undeploy "
                        "and resume it.",
                        onevm("recover --success"))};
    } else if (vm.state == failed_to_restore) {
        finding.consequence =
            "It is down, and its RAM is in a checkpoint on that host. Make room there, and paste the remedy. "
            "Do not run 'recover --success', which loses its RAM, or 'recover --recreate', which also "
            "deletes its non-persistent disks.";
        finding.remedy = onevm("recover --retry");
    } else {
        const bool has_checkpoint = vm.state == suspended;
        finding.consequence = has_checkpoint
                                  ? "It stays suspended. Make room there, and paste the remedy. Do not "
                                    "terminate or recover it, which loses its RAM."
                                  : "It stays powered off. Make room there, and paste the remedy. Do not run "
                                    "'recover --recreate', which deletes its non-persistent disks.";
        finding.remedy = onevm("resume");
        finding.choices = {
            fmt::format("To let the scheduler choose a host, run '{}' first, and wait for that.",
                        onevm(has_checkpoint ? "stop" : "undeploy"))};
    }
}

}  // namespace

namespace rules {

void told_by_host(const OnedHost& host, const Fleet& fleet, Found& found) {
    const std::string_view name = found.name();
    for (auto& evidence : host.told(name)) {
        if (!sign_of_stock_report(host).empty()) return;
        Finding finding{.evidence = std::move(evidence),
                        .consequence = "A VM there can be killed, or fail to start.",
                        .choices = {check_on_the_host(fleet)}};
        if (name == "oom-kills") {
            finding.consequence = fmt::format(
                "The kernel has killed for lack of memory. This warning ends {} hours after the last kill.",
                kills_warn_for.count());
        } else if (name == "near-limit") {
            finding.consequence =
                "If they do, the kernel kills one. No new VM is placed there until there is room again.";
            finding.choices = {"Migrate a VM away, or power one off."};
        } else if (name == "state-unwritable") {
            finding.consequence = "The host cannot keep its token, so no confirmation can open its nodes.";
            finding.choices = {"Let oneadmin write to that folder on the host, or free some space there."};
        } else if (name == "setting-without-effect") {
            finding.consequence = "OpenNebula does not go by that line of the host's own file.";
            finding.choices = {"Put it in the fleet's settings too, or take it out."};
        } else if (name == "pages-short") {
            finding.choices = pages_short_finding({}, 0).choices;
        }
        found.add(std::move(finding));
    }
}

namespace {

bool has_a_rule_of_its_own(std::string_view name) {
    return name == "node-held" || name == "stock-probe-active" ||
           std::ranges::any_of(all_rules(), [&](const Rule& rule) {
               return rule.name == name && rule.find == decltype(rule.find)(told_by_host);
           });
}

}  // namespace

void host_warning(const OnedHost& host, const Fleet& fleet, Found& found) {
    if (!host.status.starts_with("warning:") || !sign_of_stock_report(host).empty()) return;
    std::vector<std::string> rest;
    for (const auto& [name, evidence] : findings_in(host.status)) {
        if (name == "stock-probe-active")
            found.add({fmt::format("warning: {}: {}", name, evidence),
                       "The host mends this by itself, with its next report."});
        if (!has_a_rule_of_its_own(name)) rest.push_back(fmt::format("{}: {}", name, evidence));
    }
    if (rest.empty()) return;
    found.add({.evidence = fmt::format("warning: {}", fmt::join(rest, "; ")),
               .consequence = "The host's report is sound, but the host may not be divided as you meant.",
               .choices = {check_on_the_host(fleet)}});
}

void held_in_oned(const OnedHost& host, const Fleet& fleet, Found& found) {
    if (!host.is_held() || host.probe_has_failed() || host.is_offline() ||
        !sign_of_stock_report(host).empty())
        return;
    Finding finding{
        "its nodes offer no memory",
        "The host takes no new VM with pins, NODE_AFFINITY or hugepages until sync has told it that "
        "oned has caught up with its CPUs and pools."};
    if (host.held_since && host.reported) {
        const auto age =
            *host.reported - *host.held_since + fleet.age_of_report(host).value_or(std::chrono::seconds());
        finding.evidence = fmt::format("its nodes have offered no memory for {}", duration_text(age));
    }
    if (!host.pins_among(host.forbidden()).empty()) {
        finding.choices = {"Give the VMs on forbidden CPUs new pins; see vm-on-forbidden-cpu."};
    } else if (!host.token) {
        finding.choices = {
            "It has the probe of an earlier release. Install on every front-end, and run 'onehost sync "
            "--force'."};
    } else if (host.token->empty()) {
        finding.choices = {"Let oneadmin write to its home folder on the host; see state-unwritable."};
    } else {
        finding.remedy = "slicectl sync";
    }
    found.add(std::move(finding));
}

void refused_in_oned(const OnedHost& host, const Fleet& fleet, Found& found) {
    using enum OnedVm::State;
    for (const auto& refusal : host.refusals) {
        const auto id = std::stoll(refusal.vm);
        const OnedVm* vm = host.find_vm(id);
        Finding finding{.evidence = fmt::format("VM {} {}", id, refusal.reason), .subject = refusal.vm};
        if (vm != nullptr && vm->host == host.id && vm->state != running && vm->state != other) {
            add_cure(*vm, finding);
            found.add(
                vm->state == powered_off || vm->state == suspended ? Severity::warning : Severity::error,
                std::move(finding));
        } else if (host.vm_ids.contains(id)) {
            finding.consequence =
                "The hook has refused its start. For the cure, run this again once oned shows it as failed "
                "or off, as a user who sees the VM.";
            found.add(Severity::warning, std::move(finding));
        } else if (fleet.now - refusal.time < kills_warn_for) {
            finding.consequence =
                "The hook has refused it, and it is not on that host now. After a live migration it still "
                "runs on its old host, so do not recover it. libvirt there has lost the records of its "
                "snapshots.";
            found.add(Severity::note, std::move(finding));
        }
    }
}

void overcommit_refused(const OnedHost& host, const Fleet& /*fleet*/, Found& found) {
    if (host.hook == "strict" && host.overcommit().is_on)
        found.add(overcommit_refused_finding(host.reserved_memory_in_force()));
}

// The administrator knows of a node that the slice leaves out, so that is named only while a VM is pending.
void node_closed(const OnedHost& host, const Fleet& fleet, Found& found) {
    for (const auto& node : host.nodes) {
        const std::string why = why_node_is_closed(host, node);
        if (why.empty() || (fleet.pending_vms == 0 && !is_crowded_out(host, node))) continue;
        found.add({.evidence = fmt::format("node {} offers no memory, since {}", node.id, why),
                   .consequence = "A VM that needs that node, for its pins, its NODE_AFFINITY or its "
                                  "hugepages, is not placed there, and may stay pending.",
                   .subject = std::to_string(node.id)});
    }
}

}  // namespace rules
}  // namespace sliceprobe

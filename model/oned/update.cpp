#include "model/oned/update.hpp"

#include <fmt/format.h>

#include "model/capacity/cores.hpp"

namespace sliceprobe {
namespace {

bool is_urgent(const OnedHost& host) {
    return std::ranges::any_of(
        host.nodes, [](const OnedNode& node) { return node.needs_a_cpu() && node.is_wholly_reserved(); });
}

CpuSet spared_cpus(const OnedHost& host, const CpuSet& forbidden) {
    CpuSet spared;
    for (const auto& node : host.nodes) {
        if (const auto cpu = spared_cpu(node, forbidden)) spared.insert(*cpu);
    }
    return spared;
}

std::vector<std::string> notes_on(const OnedHost& host, const Reservations& reservations) {
    std::vector<std::string> notes;
    notes.reserve(reservations.forbidden_by_vm.size());
    for (const auto& [vm, cpus] : reservations.forbidden_by_vm) {
        notes.push_back(fmt::format("VM {} holds forbidden CPU {} and must be moved", vm, cpus.ranges()));
    }
    if (!reservations.twice.empty()) {
        notes.push_back(
            fmt::format("must be re-created: CPU {} is in its cores twice", reservations.twice.ranges()));
    }
    if (const CpuSet missing = host.allowed - host.forbidden() - reservations.known; !missing.empty()) {
        notes.push_back(fmt::format("must be re-created: allowed CPU {} is in no core", missing.ranges()));
    }
    return notes;
}

Confirmation confirmation_for(const OnedHost& host, const CpuSet& forbidden, bool caught_up) {
    Confirmation confirmation{
        .shape = shape_of_report(host.token.value_or(""), host.own_isolcpus.value_or(CpuSet{})),
        .booked = booked_on(host)};
    for (const auto& node : host.nodes) {
        if (caught_up && !(node.cpus() - forbidden).empty()) confirmation.open.insert(node.id);
    }
    return confirmation;
}

// Says why each node keeps a forbidden CPU. Returns whether one has memory, which our report never gives it.
bool explain_spared(const OnedHost& host, const CpuSet& forbidden, std::vector<std::string>& notes) {
    bool foreign_total = false;
    for (const auto& node : host.nodes) {
        const auto cpu = spared_cpu(node, forbidden);
        if (!cpu) continue;
        foreign_total = foreign_total || node.total_kib > 0;
        notes.push_back(
            node.total_kib > 0
                ? fmt::format("our probe is gone, or its report was overwritten: node {} has memory although "
                              "all its CPUs are listed. CPU {} stays unreserved until our next report, since "
                              "oned would abort",
                              node.id, *cpu)
                : fmt::format("node {}'s USAGE is negative. CPU {} stays unreserved, since oned would abort; "
                              "'slicectl status' has the remedy",
                              node.id, *cpu));
    }
    return foreign_total;
}

std::string isolcpus_line(const CpuSet& list) {
    return fmt::format("ISOLCPUS = \"{}\"\n", list.commas());
}

// Without our report, the reservations in force are all that is known of the slice.
HostUpdate update_for_erased(const OnedHost& host) {
    HostUpdate update{.urgent = is_urgent(host), .confirmation = Confirmation{.booked = booked_on(host)}};
    const CpuSet kept = host.listed | compare_reservations(host, {}).reserved;
    const CpuSet spared = spared_cpus(host, kept);
    update.due = update.urgent && !spared.empty();
    update.attributes = isolcpus_line(kept - spared);
    update.purpose = fmt::format("free {}, since oned would abort", spared.ranges());
    return update;
}

}  // namespace

Overwrite overwrite_of(const OnedHost& host) {
    const CpuSet forbidden = host.forbidden();
    const CpuSet ours = host.own_isolcpus.value_or(host.outside_slice());
    Overwrite overwrite{.dropped = ours - host.listed - spared_cpus(host, forbidden)};
    // Without our own copy, an added CPU looks like one that the settings isolate.
    if (host.own_isolcpus || !overwrite.dropped.empty())
        overwrite.added = (host.isolcpus - ours - host.placeholders()) & (host.allowed | host.ignored);
    return overwrite;
}

std::string how_to_keep(const OnedHost& host, const CpuSet& cpus) {
    const CpuSet isolated = (host.forbidden() - host.outside_slice()) & host.allowed;
    return fmt::format("put 'isolate = {}' under [host {}] in the settings", (isolated | cpus).ranges(),
                       host.name);
}

HostUpdate update_for(const OnedHost& host) {
    if (!host.is_ours()) return update_for_erased(host);
    const Overwrite overwrite = overwrite_of(host);
    HostUpdate update{.urgent = is_urgent(host)};
    if (host.in_error() && !update.urgent && overwrite.empty()) {
        update.notes = {fmt::format("left alone, since its status is '{}'", host.status)};
        return update;
    }
    const CpuSet forbidden = host.forbidden();
    const CpuSet spared = spared_cpus(host, forbidden);
    const CpuSet list = forbidden - spared;
    const Reservations reservations = compare_reservations(host, list);
    update.notes = notes_on(host, compare_reservations(host, forbidden));
    const bool has_foreign_total = explain_spared(host, forbidden, update.notes);
    update.confirmation =
        confirmation_for(host, forbidden, spared.empty() && reservations.forbidden_by_vm.empty());
    // A host that hears of no shape sends its report again.
    if (has_foreign_total) update.confirmation->shape.clear();

    // Any later update applies the template's list, so that must be right as well.
    const bool rewrites = (reservations.known & list) != (reservations.known & host.listed) ||
                          !overwrite.empty() || !host.isolcpus_fault.empty();
    update.due = reservations.update_due() || rewrites;
    update.purpose = reservations.update_due() ? reservations.change() : "restore its ISOLCPUS";
    if (rewrites) update.attributes = isolcpus_line(list);
    if (!overwrite.added.empty()) {
        update.attributes +=
            fmt::format("SLICEPROBE_DISPLACED = \"{}\"\n", (host.displaced | overwrite.added).ranges());
        update.notes.push_back(fmt::format("ISOLCPUS was overwritten. To keep CPU {} reserved, {}",
                                           overwrite.added.ranges(), how_to_keep(host, overwrite.added)));
    }
    return update;
}

bool needs_delivery(const OnedHost& host, const std::string& answer, std::chrono::sys_seconds now) {
    // A host that has been silent for longer gets its file with the tree, when its agent starts. Its clock
    // may be wrong, so oned's word for it counts too.
    constexpr std::chrono::seconds longest_silence(1500);
    const bool is_there = host.state == HostState::monitored ||
                          (!host.is_offline() && host.reported && now - *host.reported < longest_silence);
    return is_there && (host.token || host.is_erased()) && host.answer != answer;
}

HostUpdate release_of(const OnedHost& host, const CpuSet& before) {
    HostUpdate update{.due = true, .urgent = is_urgent(host), .purpose = "release its reservations"};
    CpuSet list = before | host.placeholders();
    // The stock probes give every node memory.
    for (auto node : host.nodes) {
        node.total_kib = 1;
        const auto cpu = spared_cpu(node, list);
        if (!cpu) continue;
        list = list - CpuSet{*cpu};
        update.notes.push_back(fmt::format(
            "CPU {} is left out of its ISOLCPUS, since oned would abort on node {}", *cpu, node.id));
    }
    if (!before.empty())
        update.purpose += fmt::format(", and give back ISOLCPUS {}", (list & before).ranges());
    update.attributes = isolcpus_line(list) + "CGROUP_SLICE = \"\"\n";
    return update;
}

// An empty vector removes an attribute, so no edit of anyone else's can be lost.
HostUpdate erasure_of(const OnedHost& host, const CpuSet& before) {
    HostUpdate update{
        .due = !host.our_attributes.empty(), .urgent = is_urgent(host), .purpose = "remove our attributes"};
    if (host.is_ours()) {
        const std::string released = release_of(host, before).attributes;
        update.attributes = released.substr(0, released.find('\n') + 1);
    }
    for (const auto& [key, value] : host.replaced) {
        const bool is_still_ours = (key == "RESERVED_CPU" ? host.reserved_cpu : host.reserved_memory) == "0";
        if (is_still_ours && (value.empty() || Reserved::read(value)))
            update.attributes += fmt::format("{} = \"{}\"\n", key, value);
    }
    for (const auto& name : host.our_attributes) update.attributes += name + " = []\n";
    return update;
}

}  // namespace sliceprobe

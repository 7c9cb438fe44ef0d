#include "model/oned/update.hpp"

#include <fmt/format.h>

#include "model/capacity/capacity.hpp"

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

// A node that keeps a forbidden CPU gets a note too. Our report never gives such a node memory.
std::vector<std::string> notes_on(const OnedHost& host, const CpuSet& forbidden) {
    const Reservations oned = compare_reservations(host, forbidden);
    std::vector<std::string> notes;
    notes.reserve(oned.forbidden_by_vm.size());
    for (const auto& [vm, cpus] : oned.forbidden_by_vm)
        notes.push_back(fmt::format("VM {} holds forbidden CPU {} and must be moved", vm, cpus.ranges()));
    if (!oned.twice.empty())
        notes.push_back(fmt::format("must be re-created: CPU {} is in its cores twice", oned.twice.ranges()));
    if (const CpuSet missing = host.allowed - forbidden - oned.known; !missing.empty())
        notes.push_back(fmt::format("must be re-created: allowed CPU {} is in no core", missing.ranges()));
    for (const auto& node : host.nodes) {
        const auto cpu = spared_cpu(node, forbidden);
        if (!cpu) continue;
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
    return notes;
}

bool is_left_alone(const OnedHost& host) {
    return host.probe_has_failed() && !is_urgent(host) && overwrite_of(host).empty();
}

std::string isolcpus_line(const CpuSet& list) {
    return fmt::format("ISOLCPUS = \"{}\"\n", list.commas());
}

// Without our report, the reservations in force are all that is known of the slice.
HostUpdate update_for_erased(const OnedHost& host) {
    HostUpdate update{.urgent = is_urgent(host)};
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
    return {.dropped = host.own_isolcpus - host.listed - spared_cpus(host, forbidden),
            .added = (host.isolcpus - forbidden) & (host.allowed | host.ignored)};
}

std::string how_to_keep(const OnedHost& host, const CpuSet& cpus) {
    const CpuSet isolated = (host.forbidden() - host.outside_slice()) & host.allowed;
    return fmt::format("put 'isolate = {}' under [host {}] in the settings", (isolated | cpus).ranges(),
                       host.name);
}

HostUpdate update_for(const OnedHost& host) {
    if (!host.is_ours()) return update_for_erased(host);
    if (is_left_alone(host))
        return {.notes = {fmt::format("left alone, since its status is '{}'", host.status)}};
    const Overwrite overwrite = overwrite_of(host);
    const CpuSet forbidden = host.forbidden();
    const CpuSet list = forbidden - spared_cpus(host, forbidden);
    const Reservations reservations = compare_reservations(host, list);
    HostUpdate update{.urgent = is_urgent(host), .notes = notes_on(host, forbidden)};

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

std::optional<Confirmation> confirmation_for(const OnedHost& host) {
    Confirmation confirmation{.booked = booked_on(host)};
    if (!host.is_ours()) return confirmation;
    if (is_left_alone(host)) return std::nullopt;
    confirmation.shape = shape_of_report(host.token.value_or(""), host.own_isolcpus);
    const CpuSet forbidden = host.forbidden();
    const bool caught_up = spared_cpus(host, forbidden).empty() && host.pins_among(forbidden).empty();
    for (const auto& node : host.nodes) {
        if (caught_up && host.can_pin_on(node)) confirmation.open.insert(node.id);
        // This total is not from our report. A confirmation without a shape makes the host report again.
        if (node.total_kib > 0 && spared_cpu(node, forbidden)) confirmation.shape.clear();
    }
    return confirmation;
}

// A silent host gets its confirmation with the tree, when its agent starts. A host's clock may be wrong, so
// one that oned calls monitored is never taken for silent.
bool needs_delivery(const OnedHost& host, const std::string& answer, std::chrono::sys_seconds now) {
    const bool is_there = host.state == HostState::monitored ||
                          (!host.is_offline() && host.reported && now - *host.reported < longest_silence);
    return is_there && (host.token || host.is_erased()) && host.answer != answer;
}

HostUpdate release_of(const OnedHost& host, const CpuSet& before) {
    HostUpdate update{.due = true, .urgent = is_urgent(host), .purpose = "release its reservations"};
    CpuSet list = before | host.placeholders();
    // The stock probes will give every node memory, so each node needs an unreserved CPU.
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

#include "model/oned/update.hpp"

#include <fmt/format.h>

#include "model/capacity/cores.hpp"

namespace sliceprobe {
namespace {

bool keeps_a_cpu(const OnedNode& node, const CpuSet& list) {
    return std::ranges::any_of(node.cores, [&](const auto& core) {
        return std::ranges::any_of(
            core, [&](const OnedThread& t) { return t.owner >= 0 || !list.contains(t.cpu); });
    });
}

std::vector<std::string> notes_on(const OnedHost& host) {
    const Reservations reservations = compare_reservations(host, host.isolcpus);
    std::vector<std::string> notes;
    notes.reserve(reservations.forbidden_by_vm.size());
    for (const auto& [vm, cpus] : reservations.forbidden_by_vm) {
        notes.push_back(fmt::format("VM {} holds forbidden CPU {} and must be moved", vm, cpus.ranges()));
    }
    if (!reservations.twice.empty()) {
        notes.push_back(
            fmt::format("must be re-created: CPU {} is in its cores twice", reservations.twice.ranges()));
    }
    if (const CpuSet missing = host.allowed - host.isolcpus - reservations.known; !missing.empty()) {
        notes.push_back(fmt::format("must be re-created: allowed CPU {} is in no core", missing.ranges()));
    }
    return notes;
}

}  // namespace

HostUpdate update_for(const OnedHost& host) {
    HostUpdate update{.urgent = std::ranges::any_of(host.nodes, &OnedNode::aborts_oned)};
    if (host.in_error() && !update.urgent) {
        update.notes = {fmt::format("left alone, since its status is '{}'", host.status)};
        return update;
    }
    update.notes = notes_on(host);

    // Our report gives such a node no memory, so its memory comes from the stock probe or an old template.
    const CpuSet placeholders = host.placeholders();
    CpuSet list = host.isolcpus | placeholders;
    NodeSet released;
    for (const auto& node : host.nodes) {
        if (!(node.cpus() - list).empty()) update.confirmation.nodes.insert(node.id);
        if (node.total == Bytes{} || keeps_a_cpu(node, list) || (node.cpus() - placeholders).empty())
            continue;
        released.insert(node.id);
        list = list - (node.cpus() - placeholders);
    }
    update.confirmation.token = host.token;

    const Reservations reservations = compare_reservations(host, list);
    update.due = reservations.update_due() || !released.empty();
    update.purpose = reservations.update_due() ? reservations.change() : "keep its CPUs free";
    if (list != host.isolcpus) update.attributes = fmt::format("ISOLCPUS = \"{}\"\n", list.commas());
    if (!released.empty()) {
        update.notes.push_back(
            fmt::format("our probe is gone, or its report was overwritten: node {} has memory although all "
                        "its CPUs are listed. "
                        "Its reservations are released until our next report, since oned would abort",
                        released.ranges()));
        // No host has this token, and one that still has the probe reports at once when it is told so.
        if (!host.token.empty()) update.attributes += "SLICEPROBE_TOKEN = \"0\"\n";
        update.confirmation = {};
    }
    return update;
}

HostUpdate release_of(const OnedHost& host) {
    return {
        .due = true,
        .urgent = std::ranges::any_of(host.nodes, &OnedNode::aborts_oned),
        .attributes = fmt::format("ISOLCPUS = \"{}\"\nCGROUP_SLICE = \"\"\n", host.placeholders().commas()),
        .purpose = "release its reservations"};
}

}  // namespace sliceprobe

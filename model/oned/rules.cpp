#include "model/oned/rules.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "model/capacity/cores.hpp"

namespace sliceprobe {
namespace {

void reservation_pending(const OnedHost& host, const Reservations& reservations, Findings& found) {
    if (!reservations.update_due()) return;
    found.push_back({"reservation-pending", Severity::warning,
                     fmt::format("oned has yet to {}", reservations.change()),
                     "Until the host has reported and been updated, the scheduler pins VMs by the old list.",
                     host.is_ours() ? "slicectl sync" : ""});
}

void node_aborts_oned(const OnedHost& host, Findings& found) {
    NodeSet nodes;
    for (const auto& node : host.nodes) {
        if (node.aborts_oned()) nodes.insert(node.id);
    }
    if (nodes.empty()) return;
    found.push_back({"node-aborts-oned", Severity::error,
                     fmt::format("node {} has memory and no unreserved CPU", nodes.ranges()),
                     "The next VM with NODE_AFFINITY or hugepages aborts oned or the scheduler.",
                     host.is_ours() ? "slicectl sync" : ""});
}

void stale_core(const Reservations& oned, const Granted& granted, Findings& found) {
    const CpuSet missing = granted.real_cpus - oned.known;
    const CpuSet gone = (oned.known - granted.real_cpus).where([&](unsigned cpu) {
        return granted.knows_all_cpus && cpu < first_placeholder;
    });
    std::vector<std::string> faults;
    if (!oned.twice.empty()) faults.push_back(fmt::format("oned has CPU {} twice", oned.twice.ranges()));
    if (!missing.empty()) faults.push_back(fmt::format("CPU {} is missing in oned", missing.ranges()));
    if (!gone.empty()) faults.push_back(fmt::format("oned's CPU {} is gone from the host", gone.ranges()));
    if (faults.empty()) return;
    found.push_back(
        {"stale-core", Severity::warning, fmt::to_string(fmt::join(faults, "; ")),
         "oned never changes a core that it has seen, so the host must be re-created. Unless the CPUs are "
         "only offline for now, move the VMs away, then delete the host and create it again."});
}

void over_allocated(const OnedHost& oned, const Granted& granted, Findings& found) {
    std::vector<std::string> faults;
    // Overcommitting CPU through a negative RESERVED_CPU is a choice, and kills nothing.
    const CpuPercent cpu = granted.cpu + (std::max(oned.max_cpu, oned.total_cpu) - oned.total_cpu);
    if (oned.allocated_cpu > cpu)
        faults.push_back(fmt::format("VMs hold {} of {} CPU", oned.allocated_cpu, cpu));
    const auto compare = [&](const std::string& where, Bytes held, Bytes total) {
        if (held > total)
            faults.push_back(fmt::format("VMs hold {} of {} {}", human(held), human(total), where));
    };
    compare("in all", oned.allocated_memory, granted.memory);
    for (const auto& node : oned.nodes) {
        const auto total = granted.node_memory.find(node.id);
        compare(fmt::format("on node {}", node.id), node.allocated,
                total == granted.node_memory.end() ? Bytes{} : total->second);
    }
    if (faults.empty()) return;
    found.push_back({"over-allocated", Severity::error, fmt::to_string(fmt::join(faults, "; ")),
                     "Once the VMs use what they were given, they are throttled or killed. Move some away."});
}

}  // namespace

Granted granted_by_report(const OnedHost& host) {
    Granted granted{.forbidden = host.isolcpus | host.placeholders(),
                    .real_cpus = host.allowed - host.isolcpus,
                    .cpu = host.total_cpu,
                    .memory = host.total_memory};
    for (const auto& node : host.nodes) {
        // A closed host, or a node that waits for sync, offers nothing for now but takes nothing away.
        const bool withheld =
            host.in_error() || (node.total == Bytes{} && !(node.cpus() - granted.forbidden).empty() &&
                                host.status.find("node-held") != std::string::npos);
        granted.node_memory[node.id] = withheld ? node.allocated : node.total;
    }
    if (host.in_error()) {
        granted.cpu = host.allocated_cpu;
        granted.memory = host.allocated_memory;
    }
    return granted;
}

Finding forbidden_cpu_finding(std::int64_t vm, const CpuSet& cpus) {
    return {.name = "vm-on-forbidden-cpu",
            .severity = Severity::error,
            .evidence = fmt::format("VM {} is pinned to CPU {}", vm, cpus.ranges()),
            .consequence =
                "It fails to start or runs on other CPUs than oned believes, and the CPU cannot be reserved "
                "until it has left.",
            .remedy = fmt::format("onevm resched {}", vm),
            .subject = std::to_string(vm)};
}

void double_reservation(const char* owner, std::int64_t id, const char* key, const std::string& value,
                        Findings& found) {
    if (value.ends_with('%') || value.find_first_of("123456789") == std::string::npos) return;
    const bool own = std::string_view(owner) == "onehost";
    found.push_back(
        {.name = "double-reservation",
         .evidence = fmt::format("{} is {}{}", key, value, own ? "" : fmt::format(" on cluster {}", id)),
         .consequence = "The totals already leave out what is not the slice's, and oned applies this on top. "
                        "Clear it, or use a percentage.",
         // Other hosts of the cluster may need its value. A host's own overrides it.
         .remedy =
             own ? fmt::format(R"(f=$(mktemp) && echo '{}=""' > "$f" && onehost update {} "$f" --append)",
                               key, id)
                 : "",
         .subject = key});
}

Findings oned_host_findings(const OnedHost& host, const Granted& granted) {
    const Reservations reservations = compare_reservations(host, granted.forbidden);
    Findings found;
    for (const auto& [vm, cpus] : reservations.forbidden_by_vm)
        found.push_back(forbidden_cpu_finding(vm, cpus));
    node_aborts_oned(host, found);
    reservation_pending(host, reservations, found);
    stale_core(reservations, granted, found);
    over_allocated(host, granted, found);
    const auto id = static_cast<std::int64_t>(host.id);
    double_reservation("onehost", id, "RESERVED_CPU", host.reserved_cpu, found);
    double_reservation("onehost", id, "RESERVED_MEM", host.reserved_memory, found);
    return found;
}

}  // namespace sliceprobe

#include "model/oned/rules.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "model/capacity/cores.hpp"
#include "model/oned/books.hpp"
#include "model/oned/moves.hpp"
#include "model/oned/update.hpp"

namespace sliceprobe {
namespace {

void reservation_pending(const OnedHost& host, const Granted& granted, Reservations reservations,
                         Findings& found) {
    // No update reserves the last CPU of a node whose USAGE is negative.
    for (const auto& node : host.nodes) {
        if (const auto cpu = spared_cpu(node, granted.forbidden); cpu && node.usage_kib < 0)
            reservations.to_reserve = reservations.to_reserve - CpuSet{*cpu};
    }
    if (!reservations.update_due()) return;
    found.push_back({"reservation-pending", Severity::warning,
                     fmt::format("oned has yet to {}", reservations.change()),
                     "Until the host has reported and been updated, the scheduler pins VMs by the old list.",
                     host.is_ours() ? "slicectl sync" : ""});
}

void isolcpus_overwritten(const OnedHost& host, Findings& found) {
    if (!host.is_ours()) return;
    const Overwrite overwrite = overwrite_of(host);
    const CpuSet wanted = overwrite.added | (host.displaced - host.forbidden());
    const bool in_force = !overwrite.empty() || !host.isolcpus_fault.empty();
    if (!in_force && wanted.empty()) return;
    std::vector<std::string> faults;
    if (!host.isolcpus_fault.empty()) faults.push_back(host.isolcpus_fault);
    if (!overwrite.dropped.empty())
        faults.push_back(fmt::format("ISOLCPUS lacks CPU {} of our report", overwrite.dropped.ranges()));
    if (!wanted.empty()) faults.push_back(fmt::format("another writer listed CPU {}", wanted.ranges()));
    Finding finding{
        .name = "isolcpus-overwritten",
        .severity = overwrite.dropped.empty() ? Severity::warning : Severity::error,
        .evidence = fmt::to_string(fmt::join(faults, "; ")),
        .consequence =
            "Until sync has restored our list, oned pins VMs by the other. After that, VMs can get the "
            "CPUs that the other writer wanted to keep.",
        .remedy = in_force ? "slicectl sync" : ""};
    if (!wanted.empty()) {
        finding.choices = {
            fmt::format("To keep CPU {} reserved, {}.", wanted.ranges(), how_to_keep(host, wanted)),
            fmt::format("To let VMs have it, delete SLICEPROBE_DISPLACED with 'onehost update {}'.",
                        host.id)};
    }
    found.push_back(std::move(finding));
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

// QEMU's own memory for the VMs of the host, or for those that have memory on one node.
Bytes qemu_share(const OnedHost& host, const OnedNode* node, const OverheadEstimate& estimate) {
    const CpuSet cpus = node == nullptr ? compare_reservations(host, {}).known : node->cpus();
    const auto pins = compare_reservations(host, cpus).forbidden_by_vm;
    Bytes share = estimate.page_tables(node == nullptr ? host.allocated_memory - host.allocated_hugepages
                                                       : node->allocated() - node->allocated_hugepages());
    for (const auto id : host.vm_ids) {
        if (const OnedVm* vm = host.find_vm(id)) {
            if (node == nullptr || vm->memory_nodes().contains(node->id)) share += estimate.fixed(vm->vcpus);
        } else if (pins.contains(id)) {
            share += estimate.fixed(static_cast<unsigned>(pins.at(id).size()));
        } else if (node == nullptr) {
            share += estimate.fixed();
        }
    }
    return share;
}

template <class Map>
std::optional<Bytes> size_for(const Map& by_node, unsigned node) {
    const auto entry = by_node.find(node);
    return entry == by_node.end() ? std::nullopt : std::optional(entry->second);
}

// The totals leave room for the QEMUs of a full host, so VMs can hold more than a total and still fit.
void over_allocated(const OnedHost& oned, const Granted& granted, Findings& found) {
    std::vector<std::string> faults;
    std::vector<std::string> full;
    // Overcommitting CPU through a negative RESERVED_CPU is a choice, and kills nothing.
    const CpuPercent cpu = granted.cpu + (std::max(oned.max_cpu, oned.total_cpu) - oned.total_cpu);
    if (oned.allocated_cpu > cpu)
        faults.push_back(fmt::format("VMs hold {} of {} CPU", oned.allocated_cpu, cpu));
    const auto compare = [&](const OnedNode* node, Bytes held, Bytes total, std::optional<Bytes> room) {
        if (held <= total) return;
        auto text = fmt::format("VMs hold {} of {} {}", human(held), human(total),
                                node == nullptr ? "in all" : fmt::format("on node {}", node->id));
        const Bytes needed = held + qemu_share(oned, node, granted.overhead);
        if (room) text += fmt::format(", and with their QEMUs {} of {}", human(needed), human(*room));
        (room && needed <= *room ? full : faults).push_back(std::move(text));
    };
    compare(nullptr, oned.allocated_memory, granted.memory, granted.room.host);
    for (const auto& node : oned.nodes) {
        compare(&node, node.allocated(), size_for(granted.node_memory, node.id).value_or(Bytes{}),
                size_for(granted.room.nodes, node.id));
    }
    if (!faults.empty()) {
        found.push_back(
            {"over-allocated", Severity::error, fmt::to_string(fmt::join(faults, "; ")),
             "Once the VMs use what they were given, they are throttled or killed. Move some away."});
    } else if (!full.empty()) {
        found.push_back({"host-full", Severity::note, fmt::to_string(fmt::join(full, "; ")),
                         "These VMs fit. oned places no more there, and refuses to resize them."});
    }
}

void pages_short(const OnedHost& oned, const Granted& granted, Findings& found) {
    for (const auto& node : oned.nodes) {
        for (const auto& [page_size, reported, used] : node.pools) {
            const auto pages =
                granted.pages ? std::min(reported, pages_in(*granted.pages, node.id, page_size)) : reported;
            if (used > pages) found.push_back(pages_short_finding({node.id, page_size, used}, pages));
        }
    }
}

}  // namespace

Granted granted_by_report(const OnedHost& host) {
    Granted granted{.forbidden = host.forbidden(),
                    .real_cpus = host.allowed - host.forbidden(),
                    .cpu = host.total_cpu,
                    .memory = host.total_memory,
                    .room = host.room};
    // A host that is closed or offline offers nothing for now, but takes nothing away.
    const bool closed =
        host.in_error() || host.is_offline() || (host.state == HostState::init && host.total_cpu == 0);
    if (closed) {
        granted.cpu = host.allocated_cpu;
        granted.memory = host.allocated_memory;
    }
    for (const auto& node : host.nodes) {
        granted.node_memory[node.id] = closed ? node.allocated() : node.total();
        const bool usable =
            !(node.cpus() - granted.forbidden).empty() && (!host.mems || host.mems->contains(node.id));
        // The same goes for a node that waits for sync. Its room, if known, still shows what fits.
        if (!closed && usable && node.total_kib <= 0) {
            const Bytes room = size_for(host.room.nodes, node.id).value_or(Bytes{});
            granted.node_memory[node.id] =
                room == Bytes{} ? node.allocated() : room - qemu_share(host, &node, granted.overhead);
        }
    }
    return granted;
}

void node_aborts_oned(const OnedHost& host, Findings& found) {
    NodeSet nodes;
    bool has_cpus = false;
    for (const auto& node : host.nodes) {
        if (!node.aborts_oned()) continue;
        nodes.insert(node.id);
        has_cpus = has_cpus || !(node.cpus() - host.placeholders()).empty();
    }
    if (nodes.empty()) return;
    Finding finding{"node-aborts-oned", Severity::error,
                    fmt::format("node {} has memory and no unreserved CPU", nodes.ranges()),
                    "The next VM with NODE_AFFINITY or hugepages aborts oned or the scheduler."};
    if (host.is_ours() || host.is_erased()) {
        finding.remedy = "slicectl sync";
    } else if (!has_cpus) {
        finding.choices = {"Give the host our probe, which offers no memory on a node without CPUs."};
    } else {
        finding.choices = {"Take one CPU of that node out of the host's ISOLCPUS."};
    }
    found.push_back(std::move(finding));
}

Finding forbidden_cpu_finding(std::int64_t vm, const CpuSet& cpus) {
    return needing_new_pins(
        vm,
        {"vm-on-forbidden-cpu", Severity::error, fmt::format("VM {} is pinned to CPU {}", vm, cpus.ranges()),
         "It fails to start or runs on other CPUs than oned believes. While oned cannot reserve that CPU, "
         "the host takes no new pinned VM."});
}

Finding pages_short_finding(const NodePages& booked, std::uint64_t pages) {
    return {.name = "pages-short",
            .severity = Severity::error,
            .evidence = fmt::format("VMs hold {} pages of {} on node {}, which has {}", booked.pages,
                                    human(booked.page_size), booked.node, pages),
            .consequence =
                "A VM that is off now may not start again. And while PAGES is below USAGE, oned "
                "admits hugepage VMs without bound.",
            .choices = {"Grow the pool again, or undeploy VMs that use it."},
            .subject = pages_text(booked)};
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
    isolcpus_overwritten(host, found);
    reservation_pending(host, granted, reservations, found);
    stale_core(reservations, granted, found);
    over_allocated(host, granted, found);
    pages_short(host, granted, found);
    std::ranges::move(audit_books(host), std::back_inserter(found));
    const auto id = static_cast<std::int64_t>(host.id);
    double_reservation("onehost", id, "RESERVED_CPU", host.reserved_cpu, found);
    double_reservation("onehost", id, "RESERVED_MEM", host.reserved_memory, found);
    return found;
}

}  // namespace sliceprobe

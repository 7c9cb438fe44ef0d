// The findings that hold what oned has booked against what VMs may use.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/id_list.hpp"
#include "model/capacity/capacity.hpp"
#include "model/capacity/qemu_share.hpp"
#include "model/fleet/books.hpp"
#include "model/fleet/fleet.hpp"
#include "model/oned/update.hpp"

namespace sliceprobe {
namespace {

// QEMU's own memory for the VMs of the host, or for those that have memory on one node.
Bytes qemu_share(const OnedHost& host, const OnedNode* node, const OverheadEstimate& estimate) {
    const auto pins = host.pins_among(node == nullptr ? host.cpus() : node->cpus());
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

std::optional<Bytes> size_for(const std::map<unsigned, Bytes>& by_node, unsigned node) {
    const auto entry = by_node.find(node);
    return entry == by_node.end() ? std::nullopt : std::optional(entry->second);
}

/// Where VMs hold more than a total.
struct Excess {
    std::vector<std::string> beyond_room;
    std::vector<std::string> fitting;
};

// The totals leave room for the QEMUs of a full host, so VMs can hold more than a total and still fit.
Excess excess_on(const OnedHost& oned, const Granted& granted) {
    Excess excess;
    // Overcommitting CPU through a negative RESERVED_CPU is a choice, and kills nothing.
    const CpuPercent cpu = granted.cpu + (std::max(oned.max_cpu, oned.total_cpu) - oned.total_cpu);
    if (oned.allocated_cpu > cpu)
        excess.beyond_room.push_back(fmt::format("VMs hold {} of {} CPU", oned.allocated_cpu, cpu));
    const auto compare = [&](const OnedNode* node, Bytes allocated, Bytes total, std::optional<Bytes> room) {
        if (allocated <= total) return;
        const std::string where = node == nullptr ? "in all" : fmt::format("on node {}", node->id);
        auto text = fmt::format("VMs hold {} of {} {}", human(allocated), human(total), where);
        // A node's room includes its free hugepages, which ordinary VMs cannot have.
        const Bytes free_pages = node == nullptr ? Bytes{} : node->hugepages() - node->allocated_hugepages();
        // A room too small to hold them beside the total has left them out already.
        if (room && node != nullptr && *room >= total + free_pages) *room = *room - free_pages;
        const Bytes needed = allocated + qemu_share(oned, node, granted.overhead);
        if (room) text += fmt::format(", and with their QEMUs {} of {}", human(needed), human(*room));
        (room && needed <= *room ? excess.fitting : excess.beyond_room).push_back(std::move(text));
    };
    // Where oned overcommits on purpose, the host is watched by what its VMs really hold.
    const Bytes ordinary = oned.allocated_memory - oned.allocated_hugepages;
    if (const auto& room = granted.room.for_guests; room && ordinary > *room && !oned.overcommit().is_on) {
        excess.beyond_room.push_back(
            fmt::format("VMs hold {} of ordinary memory, and beside their QEMUs there is {}", human(ordinary),
                        human(*room)));
    } else if (!oned.overcommit().is_on) {
        compare(nullptr, oned.allocated_memory, granted.memory, granted.room.host);
    }
    for (const auto& node : oned.nodes) {
        compare(&node, node.allocated(), size_for(granted.node_memory, node.id).value_or(Bytes{}),
                size_for(granted.room.nodes, node.id));
    }
    return excess;
}

/// A `RESERVED_CPU` or `RESERVED_MEM` that is in force on a host.
struct HandKept {
    const char* key;
    std::string value;
    std::string where;  ///< ` on cluster 3`. Empty for the host's own value.
};

std::array<HandKept, 2> reservations_of(const OnedHost& host) {
    const auto in_force = [&](const char* key, const std::string& own, const std::string& clusters) {
        return own.empty() ? HandKept{key, clusters, fmt::format(" on cluster {}", host.cluster)}
                           : HandKept{key, own};
    };
    return {in_force("RESERVED_CPU", host.reserved_cpu, host.clusters_reserved_cpu),
            in_force("RESERVED_MEM", host.reserved_memory, host.clusters_reserved_memory)};
}

// `list` is an `EMULATOR_CPUS`, and `where` says whose.
void add_emulator_outside(const std::string& list, const std::string& where, const CpuSet& allowed,
                          Found& found) {
    CpuSet cpus;
    try {
        for (const auto& item : typed_words(list))
            cpus = item.starts_with('^') ? cpus - typed_list<CpuSet>(item.substr(1), {})
                                         : cpus | typed_list<CpuSet>(item, {});
    } catch (const Error&) {
        return found.add({fmt::format("EMULATOR_CPUS {} is '{}', which is no list of CPUs", where, list),
                          "libvirt refuses every VM that gets it."});
    }
    if (allowed.empty() || (cpus - allowed).empty()) return;
    const bool partly = !(cpus & allowed).empty();
    found.add(
        partly ? Severity::warning : Severity::error,
        {.evidence = fmt::format("EMULATOR_CPUS {} is {}, and the slice has CPU {}", where, cpus.ranges(),
                                 allowed.ranges()),
         .consequence =
             partly ? "On cgroup v1 no VM starts. On v2 the emulators get only the CPUs inside the slice."
                    : "libvirt cannot pin the emulators there, so no VM starts.",
         .choices = {"Set it to CPUs of the slice, and list those under 'isolate'.", "Or take it out."}});
}

}  // namespace

Granted granted_by_report(const OnedHost& host) {
    Granted granted{.forbidden = host.forbidden(),
                    .real_cpus = host.allowed - host.forbidden(),
                    .cpu = host.total_cpu,
                    .memory = host.total_memory,
                    .room = host.room,
                    .allowed = host.allowed};
    granted.reservations = compare_reservations(host, granted.forbidden);
    // A total of 0 takes nothing from the VMs that are there, so they are granted what they hold.
    const bool has_figures = !host.probe_has_failed() && !host.is_offline() &&
                             (host.state != HostState::init || host.total_cpu > 0);
    if (has_figures) {
        granted.running_vms = host.running_vm_ids;
    } else {
        granted.cpu = host.allocated_cpu;
        granted.room.for_guests.reset();
    }
    if (!has_figures || host.is_closed()) granted.memory = host.allocated_memory;
    for (const auto& node : host.nodes) {
        Bytes& memory = granted.node_memory[node.id] = has_figures ? node.total() : node.allocated();
        if (!has_figures || node.total_kib > 0 || !host.can_use(node)) continue;
        // The node is held. Its room, if known, still shows what fits.
        const Bytes room = size_for(host.room.nodes, node.id).value_or(Bytes{});
        memory = room == Bytes{} ? node.allocated() : room - qemu_share(host, &node, granted.overhead);
    }
    return granted;
}

std::optional<Finding> mostly_hugepages_in(const OnedHost& host) {
    const Bytes pools = host.hugepages();
    const Bytes room = host.room.host.value_or(host.total_memory) - pools;
    const Bytes ordinary = room - usual_share(room);
    if (pools <= ordinary || host.probe_has_failed()) return std::nullopt;
    Finding finding = stranded_pages_finding(pools, ordinary);
    finding.evidence += " without 'hugepages = on-top'";
    return finding;
}

// The remedy leaves the cluster's value, which other hosts may need, and overrides it with a 0 on the host.
// It notes the host's old value, which an uninstall puts back.
Findings double_reservations_on(const OnedHost& host) {
    Findings found;
    for (const auto& [key, value, where] : reservations_of(host)) {
        const auto reserved = Reserved::read(value);
        if (!reserved || reserved->is_percentage || reserved->amount <= 0) continue;
        found.push_back(
            {.evidence = fmt::format("{} is {}{}", key, reserved->amount, where),
             .consequence = "The totals already leave out what is not the slice's, and oned subtracts this "
                            "on top. The remedy changes only that host, and an uninstall takes it back.",
             .remedy = fmt::format(
                 R"(f=$(mktemp) && printf '%s\n' '{0}="0"' 'SLICEPROBE_WAS_{0}="{1}"' > "$f" && onehost update {2} "$f" --append)",
                 key, where.empty() ? std::to_string(reserved->amount) : "", host.id),
             .subject = key});
    }
    return found;
}

namespace rules {

void reservation_pending(const OnedHost& host, const Granted& granted, Found& found) {
    Reservations reservations = granted.reservations;
    // No update reserves the last CPU of a node whose USAGE is negative.
    for (const auto& node : host.nodes) {
        if (const auto cpu = spared_cpu(node, granted.forbidden); cpu && node.usage_kib < 0)
            reservations.to_reserve = reservations.to_reserve - CpuSet{*cpu};
    }
    if (!reservations.update_due()) return;
    found.add({fmt::format("oned has yet to {}", reservations.change()),
               "Until the host has reported and been updated, the scheduler pins VMs by the old list.",
               host.is_ours() ? "slicectl sync" : ""});
}

void isolcpus_overwritten(const OnedHost& host, const Granted& /*granted*/, Found& found) {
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
    found.add(overwrite.dropped.empty() ? Severity::warning : Severity::error, std::move(finding));
}

void stale_core(const OnedHost& /*host*/, const Granted& granted, Found& found) {
    const Reservations& oned = granted.reservations;
    const CpuSet missing = granted.real_cpus - oned.known;
    const CpuSet gone = (oned.known - granted.real_cpus).where([&](unsigned cpu) {
        return granted.knows_all_cpus && cpu < first_placeholder;
    });
    std::vector<std::string> faults;
    if (!oned.twice.empty()) faults.push_back(fmt::format("oned has CPU {} twice", oned.twice.ranges()));
    if (!missing.empty()) faults.push_back(fmt::format("CPU {} is missing in oned", missing.ranges()));
    if (!gone.empty()) faults.push_back(fmt::format("oned's CPU {} is gone from the host", gone.ranges()));
    if (faults.empty()) return;
    found.add(
        {fmt::to_string(fmt::join(faults, "; ")),
         "oned never changes a core that it has seen, so the host must be re-created. Unless the CPUs are "
         "only offline for now, move the VMs away, then delete the host and create it again."});
}

void over_allocated(const OnedHost& host, const Granted& granted, Found& found) {
    const Excess excess = excess_on(host, granted);
    if (excess.beyond_room.empty()) return;
    found.add({fmt::to_string(fmt::join(excess.beyond_room, "; ")),
               "Once the VMs use what they were given, they are throttled or killed. Move some away."});
}

void host_full(const OnedHost& host, const Granted& granted, Found& found) {
    const Excess excess = excess_on(host, granted);
    if (excess.fitting.empty() || !excess.beyond_room.empty()) return;
    found.add({fmt::to_string(fmt::join(excess.fitting, "; ")),
               "These VMs fit. oned places no more there, and refuses to resize them."});
}

void emulator_outside_slice(const OnedHost& host, const Granted& granted, Found& found) {
    if (host.emulator_cpus) add_emulator_outside(*host.emulator_cpus, "of the host", granted.allowed, found);
}

void emulator_outside_by_default(const OnedHost& host, const Fleet& fleet, Found& found) {
    if (host.emulator_cpus || host.driver == "lxc") return;
    const auto cluster = std::ranges::find(fleet.clusters, host.cluster, &OnedCluster::id);
    if (cluster != fleet.clusters.end() && cluster->emulator_cpus)
        return add_emulator_outside(*cluster->emulator_cpus, fmt::format("of cluster {}", cluster->id),
                                    host.allowed, found);
    add_emulator_outside(fleet.emulator_cpus, "in vmm_exec_kvm.conf", host.allowed, found);
}

void pages_short(const OnedHost& oned, const Granted& granted, Found& found) {
    for (const auto& node : oned.nodes) {
        for (const auto& [page_size, reported, used] : node.pools) {
            const auto pages =
                granted.pages ? std::min(reported, pages_in(*granted.pages, node.id, page_size)) : reported;
            if (used > pages) found.add(pages_short_finding({node.id, page_size, used}, pages));
        }
    }
}

void node_aborts_oned(const OnedHost& host, const Granted& /*granted*/, Found& found) {
    NodeSet nodes;
    bool has_cpus = false;
    for (const auto& node : host.nodes) {
        if (!node.aborts_oned()) continue;
        nodes.insert(node.id);
        has_cpus = has_cpus || !(node.cpus() - host.placeholders()).empty();
    }
    if (nodes.empty()) return;
    Finding finding{fmt::format("node {} has memory and no unreserved CPU", nodes.ranges()),
                    "The next VM with NODE_AFFINITY or hugepages aborts oned or the scheduler."};
    if (host.is_ours() || host.is_erased()) {
        finding.remedy = "slicectl sync";
    } else if (!has_cpus) {
        finding.choices = {"Give the host our probe, which offers no memory on a node without CPUs."};
    } else {
        finding.choices = {"Take one CPU of that node out of the host's ISOLCPUS."};
    }
    found.add(std::move(finding));
}

void vm_on_forbidden_cpu(const OnedHost& host, const Granted& granted, Found& found) {
    for (const auto& [vm, cpus] : host.vms_on(granted.forbidden)) {
        found.add(needing_new_pins(vm, {fmt::format("VM {} is pinned to CPU {}", vm, cpus.ranges()),
                                        "It fails to start or runs on other CPUs than oned believes. While "
                                        "oned cannot reserve that CPU, the host takes no new pinned VM."}));
    }
}

void double_reservation(const OnedHost& host, const Granted& /*granted*/, Found& found) {
    for (auto& finding : double_reservations_on(host)) found.add(std::move(finding));
}

void reservation_ignored(const OnedHost& host, const Granted& /*granted*/, Found& found) {
    for (const auto& [key, value, where] : reservations_of(host)) {
        if (value.empty() || Reserved::read(value)) continue;
        found.add(
            {.evidence = fmt::format("{} is '{}'{}", key, value, where),
             .consequence = "oned silently takes that for no reservation and no overcommit.",
             .choices = {"Write a whole number, in KiB for memory, or a whole percentage such as -12%."},
             .subject = key});
    }
}

// oned's ZOMBIES proves nothing, since it also names VMs that have ended.
void vm_uncounted(const OnedHost& host, const Granted& granted, Found& found) {
    for (const auto id : granted.running_vms) {
        if (host.vm_ids.contains(id)) continue;
        found.add({.evidence = fmt::format("VM {} runs on the host, and oned does not count it there", id),
                   .consequence = "oned gives its memory and its CPUs to other VMs. If it has only just "
                                  "ended or moved, this clears within seconds.",
                   .choices = {"See with 'onevm show' where oned believes it is. Two copies of one VM can "
                               "ruin a shared disk.",
                               "If it should not run there, end it on the host with 'virsh destroy'."},
                   .subject = std::to_string(id)});
    }
}

}  // namespace rules
}  // namespace sliceprobe

#include "model/findings/oned.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "model/capacity/cores.hpp"

namespace sliceprobe {
namespace {

struct BothViews {
    const Topology& topology;
    const Capacity& capacity;
    const OnedHost& oned;
    Reservations reservations;

    Bytes total_of(const OnedNode& node) const {
        const auto ours = std::ranges::lower_bound(capacity.nodes, node.id, {}, &ReportedNode::id);
        return ours != capacity.nodes.end() && ours->id == node.id ? ours->total : Bytes{};
    }
};

std::string joined(const std::vector<std::string>& parts) {
    return fmt::format("{}", fmt::join(parts, "; "));
}

void vm_on_forbidden_cpu(const BothViews& facts, Findings& found) {
    for (const auto& [vm, cpus] : facts.reservations.forbidden_by_vm) {
        found.push_back({"vm-on-forbidden-cpu", Severity::error,
                         fmt::format("VM {} is pinned to CPU {}", vm, cpus.ranges()),
                         "It fails to start or runs on other CPUs than oned believes, and the CPU cannot be "
                         "reserved until it has left.",
                         fmt::format("onevm resched {}", vm)});
    }
}

void reservation_pending(const BothViews& facts, Findings& found) {
    if (!facts.reservations.update_due()) return;
    found.push_back({"reservation-pending", Severity::warning,
                     fmt::format("oned has yet to {}", facts.reservations.change()),
                     "Until the host has reported and been updated, the scheduler pins VMs by the old list.",
                     facts.oned.is_ours() ? "slicectl sync" : ""});
}

void stale_core(const BothViews& facts, Findings& found) {
    const Reservations& oned = facts.reservations;
    std::vector<unsigned> in_cores;
    for (const auto& node : facts.topology.nodes) {
        std::ranges::copy(node.cpus(), std::back_inserter(in_cores));
    }
    const CpuSet real(std::move(in_cores));
    const CpuSet missing = real - oned.known;
    const CpuSet gone = (oned.known - real).where([](unsigned cpu) { return cpu < first_placeholder; });

    std::vector<std::string> faults;
    if (!oned.twice.empty()) faults.push_back(fmt::format("oned has CPU {} twice", oned.twice.ranges()));
    if (!missing.empty()) faults.push_back(fmt::format("CPU {} is missing in oned", missing.ranges()));
    if (!gone.empty()) faults.push_back(fmt::format("oned's CPU {} is gone from the host", gone.ranges()));
    if (faults.empty()) return;
    found.push_back(
        {"stale-core", Severity::warning, joined(faults),
         "oned never changes a core that it has seen. Unless the CPUs are only offline for now, move "
         "the VMs away, then delete the host and create it again."});
}

void totals_differ(const BothViews& facts, Findings& found) {
    std::vector<std::string> faults;
    const auto compare = [&](const std::string& name, std::uint64_t theirs, std::uint64_t ours) {
        if (theirs != ours) faults.push_back(fmt::format("{} is {} in oned and {} here", name, theirs, ours));
    };
    compare("TOTALCPU", facts.oned.total_cpu, facts.capacity.cpu);
    compare("TOTALMEMORY", facts.oned.total_memory.kib(), facts.capacity.memory.kib());
    for (const auto& node : facts.oned.nodes) {
        compare(fmt::format("node {}'s TOTAL", node.id), node.total.kib(), facts.total_of(node).kib());
    }
    if (faults.empty()) return;
    found.push_back(
        {"totals-differ", Severity::warning, joined(faults),
         "The scheduler admits VMs by oned's figures. The host has not reported since a change, lacks "
         "the probe, or runs it with other settings.",
         fmt::format("onehost forceupdate {}", facts.oned.id)});
}

void over_allocated(const BothViews& facts, Findings& found) {
    const OnedHost& oned = facts.oned;
    std::vector<std::string> faults;
    // Overcommitting CPU through a negative RESERVED_CPU is a choice, and kills nothing.
    const CpuPercent cpu = facts.capacity.cpu + (std::max(oned.max_cpu, oned.total_cpu) - oned.total_cpu);
    if (oned.allocated_cpu > cpu)
        faults.push_back(fmt::format("VMs hold {} of {} CPU", oned.allocated_cpu, cpu));
    const auto compare = [&](const std::string& where, Bytes held, Bytes total) {
        if (held > total)
            faults.push_back(fmt::format("VMs hold {} of {} {}", human(held), human(total), where));
    };
    compare("in all", oned.allocated_memory, facts.capacity.memory);
    for (const auto& node : oned.nodes) {
        compare(fmt::format("on node {}", node.id), node.allocated, facts.total_of(node));
    }
    if (faults.empty()) return;
    found.push_back({"over-allocated", Severity::error, joined(faults),
                     "Once the VMs use what they were given, they are throttled or killed. Move some away."});
}

bool is_absolute(std::string_view reservation) {
    return !reservation.ends_with('%') && reservation.find_first_of("123456789") != std::string_view::npos;
}

void double_reservation(const BothViews& facts, Findings& found) {
    const auto check = [&](const char* key, const std::string& value) {
        if (!is_absolute(value)) return;
        found.push_back(
            {"double-reservation", Severity::warning, fmt::format("{} is {}", key, value),
             "The totals already leave out what is not the slice's, and oned applies this on top. "
             "Clear it, or use a percentage.",
             fmt::format(R"(f=$(mktemp) && echo '{}=""' > "$f" && onehost update {} "$f" --append)", key,
                         facts.oned.id)});
    };
    check("RESERVED_CPU", facts.oned.reserved_cpu);
    check("RESERVED_MEM", facts.oned.reserved_memory);
}

}  // namespace

Findings oned_findings(const Topology& topology, const Capacity& capacity, const OnedHost& oned) {
    constexpr std::array rules{vm_on_forbidden_cpu, reservation_pending, stale_core,
                               totals_differ,       over_allocated,      double_reservation};
    const CpuSet forbidden = compare_reservations(oned, {}).known - capacity.pinnable;
    const BothViews facts{topology, capacity, oned, compare_reservations(oned, forbidden)};
    Findings found;
    for (const auto rule : rules) rule(facts, found);
    return found;
}

}  // namespace sliceprobe

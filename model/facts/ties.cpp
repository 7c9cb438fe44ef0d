#include "model/facts/ties.hpp"

#include <fmt/format.h>

#include <array>

#include "model/phrases.hpp"

namespace sliceprobe {
namespace {

constexpr const char* exclusive_claim = "its exclusive claim";

CpuSet cpus_of_slice(const Facts& facts, const std::string& name) {
    const Group* group = facts.around.top_group(name);
    if (group != nullptr) return group->cpus;
    // Early in a boot a slice may not be there yet.
    const Portion* portion = facts.host.applied ? facts.host.applied->find(name) : nullptr;
    return portion == nullptr ? facts.host.topology.online : portion->cpus;
}

// At each start, DPDK gives these whatever its own threads leave of the slice.
bool is_helper_of_dpdk(const PinnedThread& thread) {
    constexpr std::array starts{"dpdk-intr", "dpdk-telemet", "dpdk-vhost",  "dpdk-mp-",
                                "eal-intr",  "rte_mp",       "telemetry-v", "vhost"};
    return std::ranges::any_of(starts, [&](const char* start) { return thread.name.starts_with(start); });
}

// A claim ends with its workload, and a service that the layout moves pins its threads anew in its new slice.
// But a setting would ask for the same CPUs again, and to stop Open vSwitch could cut the host off.
bool restart_helps(const std::vector<const Tie*>& stranded, const Facts& before, const Facts& after) {
    const auto is_claim = [](const Tie* tie) { return tie->what == exclusive_claim; };
    const auto is_moved_thread = [&](const Tie* tie) {
        return tie->what.starts_with("thread ") && !tie->what.starts_with("thread pmd-") &&
               tie->slice_under(after.host.applied) != tie->slice_under(before.host.applied);
    };
    return std::ranges::any_of(stranded, is_claim) || std::ranges::all_of(stranded, is_moved_thread);
}

std::string lines_that_keep(const Tie& tie, const CpuSet& needed, const Facts& after) {
    const Topology& topology = after.host.topology;
    const CpuSet cores = whole_cores(topology, needed);
    const std::string slice = tie.slice_under(after.host.applied);
    // The core of the lowest CPU is always system.slice's.
    const bool on_first_core = cores.contains(topology.online.lowest());
    if (!tie.unit.empty() && !on_first_core && (slice == "system.slice" || slice == default_vm_slice))
        return fmt::format("add [{}] with 'cpus = {}' and 'services = {}'", slice_name_for(tie.unit),
                           cores.ranges(), tie.unit);
    if (slice == default_vm_slice) return "give no other slice those CPUs";
    const CpuSet of_system = cpus_of_slice(after, "system.slice");
    const bool in_system =
        slice == "system.slice" || on_first_core || cpus_of_slice(after, slice) == of_system;
    return fmt::format("put 'cpus = {}' under [{}]{}",
                       (cores | (in_system ? of_system : cpus_of_slice(after, slice))).ranges(),
                       in_system ? "system.slice" : slice,
                       in_system && slice != tie.slice ? ", and take it out of 'services'" : "");
}

}  // namespace

std::string Tie::slice_under(const std::optional<Applied>& applied) const {
    const Portion* portion = applied && !unit.empty() ? applied->portion_with(unit) : nullptr;
    return portion == nullptr ? slice : portion->name;
}

CpuSet Tie::lacks_in(const CpuSet& allowed) const {
    return needs_each || (cpus & allowed).empty() ? cpus - allowed : CpuSet{};
}

std::vector<Tie> ties_of(const Facts& facts) {
    const Surroundings& around = facts.around;
    std::vector<Tie> ties;
    ties.reserve(around.services.demands.size() + around.threads.size());
    for (const auto& demand : around.services.demands)
        ties.push_back({demand.unit, demand.setting, demand.cpus & facts.host.topology.online,
                        demand.needs_each, demand.slice});
    for (const auto& holding : around.holdings) {
        if (holding.cgroup.is_root()) continue;
        const std::string unit = service_holding(holding.cgroup);
        const bool was_moved = facts.host.applied && facts.host.applied->portion_with(unit) != nullptr;
        ties.push_back({unit, exclusive_claim, holding.grant.cores & holding.slice_cpus, true,
                        was_moved ? "system.slice" : holding.cgroup.parts().front()});
    }
    // Under tuned, every process inherits the CPUs of systemd itself. That ties none of them.
    const auto first = std::ranges::find(around.threads, 1, &PinnedThread::id);
    for (const auto& thread : around.threads) {
        if (thread.cgroup.is_root() || (first != around.threads.end() && thread.cpus == first->cpus))
            continue;
        if (is_helper_of_dpdk(thread)) continue;
        const std::string unit = service_holding(thread.cgroup);
        const bool was_moved =
            facts.host.applied && !unit.empty() && facts.host.applied->portion_with(unit) != nullptr;
        ties.push_back({unit, fmt::format("thread {} ({})", thread.name, thread.id), thread.cpus, false,
                        was_moved ? "system.slice" : thread.cgroup.parts().front()});
    }
    return ties;
}

std::vector<std::string> stranded_by(const Facts& before, const Facts& after) {
    std::map<std::string, std::vector<const Tie*>> by_owner;
    const auto ties = ties_of(before);
    const auto is_stranded = [&](const Tie* tie) {
        return !(tie->lacks_in(cpus_of_slice(after, tie->slice_under(after.host.applied))) -
                 tie->lacks_in(cpus_of_slice(before, tie->slice_under(before.host.applied))))
                    .empty();
    };
    for (const auto& tie : ties) by_owner[tie.unit.empty() ? tie.slice : tie.unit].push_back(&tie);
    std::vector<std::string> sentences;
    for (const auto& [owner, own] : by_owner) {
        CpuSet needed;
        std::vector<std::string> reasons;
        for (const Tie* tie : own) {
            if (tie->is_strict() || is_stranded(tie)) needed = needed | tie->cpus;
            if (is_stranded(tie))
                reasons.push_back(fmt::format("CPU {} for {}", tie->cpus.ranges(), tie->what));
        }
        if (reasons.empty()) continue;
        std::vector<const Tie*> stranded;
        std::ranges::copy_if(own, std::back_inserter(stranded), is_stranded);
        sentences.push_back(fmt::format("{} needs {}, which {} would not have; {}to keep that, {}", owner,
                                        first_few(reasons, " and ", 4),
                                        own.front()->slice_under(after.host.applied),
                                        restart_helps(stranded, before, after)
                                            ? "stop that workload first and start it again afterwards, or "
                                            : "",
                                        lines_that_keep(*own.front(), needed, after)));
    }
    return sentences;
}

std::vector<std::string> narrowed_by(const Facts& before, const Facts& after) {
    std::map<std::string, std::vector<std::string>> by_owner;
    for (const auto& tie : ties_of(before)) {
        const CpuSet has = cpus_of_slice(after, tie.slice_under(after.host.applied));
        const CpuSet had = tie.cpus & cpus_of_slice(before, tie.slice_under(before.host.applied));
        if (!tie.lacks_in(has).empty() || (had - has).empty()) continue;
        by_owner[tie.unit.empty() ? tie.slice : tie.unit].push_back(
            fmt::format("CPU {} of {} for {}", (tie.cpus & has).ranges(), tie.cpus.ranges(), tie.what));
    }
    std::vector<std::string> sentences;
    sentences.reserve(by_owner.size());
    for (const auto& [owner, parts] : by_owner)
        sentences.push_back(fmt::format("{} keeps only {}.", owner, first_few(parts, " and ", 2)));
    return sentences;
}

std::string slice_name_for(const std::string& unit) {
    std::string name;
    for (const unsigned char c : unit.substr(0, std::min(unit.find('@'), unit.rfind('.'))))
        name += std::isalnum(c) != 0 ? static_cast<char>(std::tolower(c)) : '_';
    return name + ".slice";
}

}  // namespace sliceprobe

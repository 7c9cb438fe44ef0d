#include "model/exclusive/breaches.hpp"

#include <fmt/format.h>

#include <map>

#include "model/facts/ties.hpp"
#include "model/findings/finding.hpp"
#include "model/phrases.hpp"

namespace sliceprobe {
namespace {

/// The slice below the root that holds a cgroup, or `init.scope`. Empty where a layout cannot name it.
std::string top_unit_of(const CgroupPath& cgroup) {
    return !cgroup.is_root() && is_top_unit(cgroup.parts().front()) ? cgroup.parts().front() : "";
}

// A layout cannot move the services that a user's own systemd runs.
bool layout_can_move(const std::string& unit) {
    return unit.ends_with(".service") && !unit.starts_with("user@");
}

bool is_in_every_layout(const CgroupPath& cgroup) {
    return is_host_group(cgroup) || is_vm_group(cgroup);
}

std::string holder_name(const Holding& holding) {
    const std::string unit = unit_holding(holding.cgroup);
    return layout_can_move(unit) ? unit : fmt::format("{} (process {})", holding.program, holding.process);
}

struct Advisor {
    const std::vector<Holding>& holdings;
    const Topology& topology;
    const std::optional<Applied>& applied;

    std::string cure_for(const Holding& holding, const Intruder& intruder) const {
        if (!has_slice_apart(holding)) return move_holder(holding);
        const std::string home = top_unit_of(holding.cgroup);
        const std::string theirs = top_unit_of(intruder.cgroup);
        if (const std::string unit = unit_holding(intruder.cgroup); theirs == home && layout_can_move(unit)) {
            if (!covers_a_holder(unit)) return move_service(holding, unit);
            return "That service holds cores itself. Make 'slicectl exec --slice' its ExecStart=, so that "
                   "one cpuset covers all its processes.";
        }
        if (theirs == home || theirs.empty())
            return "Stop it, or start it again in another slice. A layout moves only services.";

        std::vector<std::string> missing;
        if (share_of(home) == nullptr)
            missing.push_back(fmt::format("[{}] with 'cpus = {}'", home, holding.slice_cpus.ranges()));
        if (share_of(theirs) == nullptr && !is_in_every_layout(intruder.cgroup))
            missing.push_back(fmt::format("[{}] with no keys", theirs));
        if (missing.empty()) return "The layout is not in force. Run 'slicectl apply'.";
        return fmt::format("In the layout, add {}. Then run 'slicectl apply'.", fmt::join(missing, " and "));
    }

    const Portion* share_of(const std::string& slice) const {
        return applied ? applied->find(slice) : nullptr;
    }

    std::size_t cores_in(const CpuSet& cpus) const {
        std::size_t count = 0;
        for (const auto& node : topology.nodes) {
            count += std::ranges::count_if(node.cores,
                                           [&](const Core& core) { return !(core.cpus & cpus).empty(); });
        }
        return count;
    }

    // A slice without cores of its own has the system's, and so the lowest CPU.
    bool has_slice_apart(const Holding& holding) const {
        return !top_unit_of(holding.cgroup).empty() && !is_in_every_layout(holding.cgroup) &&
               !holding.slice_cpus.contains(topology.online.lowest()) &&
               (holding.grant.cores - holding.slice_cpus).empty();
    }

    bool covers_a_holder(const std::string& entry) const {
        return std::ranges::any_of(
            holdings, [&](const Holding& each) { return covers_unit(entry, unit_holding(each.cgroup)); });
    }

    std::string new_slice_for(std::string entry) const {
        if (const auto star = entry.find("-*"); star != std::string::npos) entry.erase(star, 2);
        std::string name = slice_name_for(entry);
        const auto is_home = [&](const Holding& each) { return top_unit_of(each.cgroup) == name; };
        while (share_of(name) != nullptr || std::ranges::any_of(holdings, is_home)) name.insert(0, "other_");
        return name;
    }

    // A layout refuses an entry that it lists twice.
    std::string removal_of(const std::string& entry) const {
        for (const auto& portion : applied ? applied->slices : std::vector<Portion>{}) {
            if (std::ranges::count(portion.services, entry) != 0)
                return fmt::format(", and take {} out of [{}]", entry, portion.name);
        }
        return "";
    }

    std::string move_holder(const Holding& holding) const {
        const std::string unit = unit_holding(holding.cgroup);
        const bool listed = layout_can_move(unit);
        const std::string program = holding.program.substr(holding.program.rfind('/') + 1);
        const std::string slice = new_slice_for(listed ? unit : program + '.');
        return fmt::format(
            "Stop {0}. In the layout, add [{1}] with 'cores = {2}'{3}. Then run 'slicectl apply', and start "
            "it with 'slicectl exec --slice {1} --count {2}'.",
            holder_name(holding), slice, cores_in(holding.grant.cores),
            listed ? fmt::format(" and 'services = {}'{}", unit, removal_of(unit)) : "");
    }

    // Services that one entry lists move together, unless a holder would go with them. `apply` refuses
    // to move one while a thread of it is pinned.
    std::string move_service(const Holding& holding, const std::string& unit) const {
        const auto at = unit.find('@');
        std::string entry = at == std::string::npos ? unit : unit.substr(0, at) + "@.service";
        if (const Portion* portion = share_of(top_unit_of(holding.cgroup))) {
            std::size_t closest = 0;
            for (const auto& listed : portion->services) {
                if (!covers_unit(listed, unit) || listed.size() <= closest) continue;
                entry = listed;
                closest = listed.size();
            }
        }
        if (covers_a_holder(entry)) entry = unit;
        CpuSet unclaimed = holding.slice_cpus;
        for (const auto& each : holdings) unclaimed = unclaimed - each.grant.cores;
        return fmt::format(
            "Stop it, and take any CPU numbers out of its own configuration. In the layout, add [{}] with "
            "'cores = {}' and 'services = {}'{}. Then run 'slicectl apply', and start it again.",
            new_slice_for(entry), std::max<std::size_t>(cores_in(unclaimed), 1), entry, removal_of(entry));
    }
};

std::string intruder_name(const Intruder& intruder) {
    const std::string unit = unit_holding(intruder.cgroup);
    return unit.empty() ? fmt::format("{} (thread {})", intruder.thread_name, intruder.thread)
                        : fmt::format("{} ({}, thread {})", unit, intruder.thread_name, intruder.thread);
}

}  // namespace

std::vector<Breach> breaches_of(const std::vector<Holding>& holdings, const Topology& topology,
                                const std::optional<Applied>& applied, std::size_t most_names) {
    const Advisor advisor{holdings, topology, applied};
    std::vector<Breach> breaches;
    for (const auto& holding : holdings) {
        if (!holding.astray.empty()) {
            breaches.push_back(
                {fmt::format("{} holds CPU {}, but may also run on CPU {}", holder_name(holding),
                             holding.grant.cores.ranges(), holding.astray.ranges()),
                 "Start it again through 'slicectl exec --slice', which gives it a cpuset or says what its "
                 "unit lacks."});
        }
        std::map<std::string, std::pair<std::vector<std::string>, CpuSet>> by_cure;
        for (const auto& intruder : holding.intruders) {
            auto& [names, cpus] = by_cure[advisor.cure_for(holding, intruder)];
            names.push_back(intruder_name(intruder));
            cpus = cpus | intruder.cpus;
        }
        for (const auto& [cure, who] : by_cure) {
            breaches.push_back(
                {fmt::format("{} may run on CPU {}, which {} holds", first_few(who.first, ", ", most_names),
                             who.second.ranges(), holder_name(holding)),
                 cure});
        }
    }
    return breaches;
}

void add_breaches(std::vector<Holding> holdings, const Facts& facts, Found& found) {
    constexpr std::size_t most_names = 8;
    const auto& applied = facts.host.applied;
    const auto within_layout = [&](const CgroupPath& cgroup, const CpuSet& cpus) {
        const std::string top = top_unit_of(cgroup);
        const Group* slice = applied && applied->find(top) != nullptr ? facts.around.top_group(top) : nullptr;
        // The CPUs of a partition are missing from the slice above it.
        return slice == nullptr || slice->is_partition() ? cpus : cpus & slice->cpus;
    };
    for (auto& holding : holdings) {
        for (auto& intruder : holding.intruders)
            intruder.cpus = within_layout(intruder.cgroup, intruder.cpus);
        std::erase_if(holding.intruders, [](const Intruder& each) { return each.cpus.empty(); });
    }
    for (auto& [evidence, cure] : breaches_of(holdings, facts.host.topology, applied, most_names)) {
        found.add({.evidence = std::move(evidence),
                   .consequence = "An exclusive workload does not have its cores to itself.",
                   .choices = {std::move(cure)}});
    }
}

}  // namespace sliceprobe

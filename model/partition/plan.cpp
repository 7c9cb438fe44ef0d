#include "model/partition/plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "model/facts/ties.hpp"
#include "model/host/drift.hpp"
#include "model/partition/cores.hpp"
#include "model/phrases.hpp"

namespace sliceprobe {
namespace {

// system.slice comes first and machine.slice last, and the host's own groups are always there.
std::vector<SliceNeeds> all_needs(const Layout& layout, const Topology& topology) {
    std::vector<SliceNeeds> needs = layout.slices;
    for (const char* name : {"system.slice", "user.slice", "init.scope", "machine.slice"}) {
        if (std::ranges::count(needs, name, &SliceNeeds::name) == 0) needs.push_back({name});
    }
    std::ranges::sort(needs, {}, [](const SliceNeeds& slice) {
        return std::tuple(slice.name != "system.slice", slice.name == default_vm_slice, slice.name);
    });
    if (!needs.front().has_own_cpus()) needs.front().cores = usual_system_cores(topology);
    return needs;
}

const Device* find_device(const Hardware& hardware, std::string name) {
    for (const std::string_view prefix : {"/dev/", "mapper/"}) {
        if (name.starts_with(prefix)) name.erase(0, prefix.size());
    }
    const auto exact = std::ranges::find(hardware.devices, name, &Device::name);
    if (exact != hardware.devices.end()) return &*exact;
    name = lower_case(name);
    const auto like = std::ranges::find_if(hardware.devices, [&](const Device& device) {
        return lower_case(device.name) == name || (!name.empty() && lower_case(device.alias) == name) ||
               device.name == "0000:" + name;
    });
    return like == hardware.devices.end() ? nullptr : &*like;
}

[[noreturn]] void refuse_device(const Place& place, const std::string& name, const Topology& topology,
                                const Hardware& hardware) {
    std::vector<std::string> names;
    names.reserve(topology.nodes.size());
    for (const auto& node : topology.nodes) names.push_back(fmt::format("node{}", node.id));
    for (const auto& device : hardware.devices) {
        if (device.kind != Device::Kind::partition) names.push_back(device.name);
    }
    const char* reason =
        std::ranges::count(hardware.portless, name) == 0
            ? "no such device"
            : "it exists, but shows no ports, as a bridge of Open vSwitch does not; name one of its ports";
    throw Error(place, name, fmt::format("{}; there are {}", reason, first_few(names, ", ", 60)));
}

CpuSet cpus_in_force(const std::string& name, const Facts& facts) {
    if (const Portion* slice = facts.host.applied ? facts.host.applied->find(name) : nullptr)
        return slice->cpus;
    const Group* group = facts.around.top_group(name);
    if (group == nullptr || !group->sets_cpuset() || group->cpus == facts.host.topology.online) return {};
    return group->cpus;
}

// By slice: the CPUs that what runs there cannot do without.
std::map<std::string, CpuSet> tied_cpus(const std::vector<SliceNeeds>& needs, const Facts& facts) {
    std::optional<Applied> homes = Applied{};
    for (const auto& slice : needs) homes->slices.push_back({.name = slice.name, .services = slice.services});
    std::map<std::string, CpuSet> tied;
    for (const auto& tie : ties_of(facts)) {
        const auto home = std::ranges::find(needs, tie.slice_under(homes), &SliceNeeds::name);
        if (home == needs.end() || home->name == default_vm_slice) continue;
        const std::string& owner = home->has_own_cpus() ? home->name : needs.front().name;
        const CpuSet there =
            owner == needs.front().name ? CpuSet{facts.host.topology.online.lowest()} : CpuSet{};
        if (!tie.lacks_in(there).empty() &&
            (tie.is_strict() || (tie.cpus & cpus_in_force(owner, facts)).empty()))
            tied[owner] = tied[owner] | tie.cpus;
    }
    return tied;
}

struct CpuPlanner {
    const Facts& facts;
    const Hardware& hardware;
    const Circumstances& circumstances;
    Plan& plan;
    const Topology& topology = facts.host.topology;

    NodeSet nodes_of_name(const std::string& name, const SliceNeeds& slice, const Place& place) {
        for (const auto& node : topology.nodes) {
            if (lower_case(name) == fmt::format("node{}", node.id)) return {node.id};
        }
        NodeSet nodes;
        const auto& known = facts.host.applied ? facts.host.applied->devices : std::vector<KnownDevice>{};
        const auto before = std::ranges::find(known, name, &KnownDevice::name);
        const Device* device = find_device(hardware, name);
        if (device == nullptr && (!circumstances.booting || before == known.end()))
            refuse_device(place, name, topology, hardware);
        if (device != nullptr) {
            nodes = device->nodes;
            for (const auto& folder : device->pci_folders) plan.near.emplace(folder, slice.name);
            if (device->has_unknown_node && topology.nodes.size() > 1) {
                plan.warnings.push_back(
                    fmt::format("The firmware does not say which node {} is on, so {} may be far from it. "
                                "Name the node, as in 'near = node0'.",
                                name, slice.name));
            }
        }
        // A bond may have only some of its ports yet.
        if (circumstances.booting && before != known.end() && (nodes - before->nodes).empty())
            nodes = before->nodes;
        plan.target.devices.push_back({name, nodes});
        return nodes;
    }

    // Early in a boot the outsiders may not be there yet, so the record tells their cores.
    CpuSet cores_of_outsiders() const {
        CpuSet cpus;
        if (const auto& applied = facts.host.applied; applied && circumstances.follows_record()) {
            cpus = applied->online;
            for (const auto& slice : applied->slices) cpus = cpus - slice.cpus;
        } else {
            for (const auto& outsider : plan.outsiders) cpus = cpus | outsider.own_cpus;
        }
        return whole_cores(topology, cpus) & topology.online;
    }

    [[noreturn]] void refuse(const std::string& reason, const CpuSet& kept) const {
        std::vector<std::string> names;
        for (const auto& outsider : plan.outsiders) {
            if (!outsider.own_cpus.empty()) names.push_back(outsider.top_name());
        }
        if (names.empty()) throw Error(reason);
        throw Error(fmt::format("{}; CPU {} stays with {}, which the layout does not name", reason,
                                kept.ranges(), first_few(names)));
    }

    // The outsiders take part like one slice that lists its CPUs. But they may share the cores of
    // system.slice, and those that the layout lists.
    std::vector<CpuSet> divide(std::vector<CoreRequest> requests, const CpuSet& kept) const {
        CpuSet alone = kept - whole_cores(topology, requests.front().had | CpuSet{topology.online.lowest()});
        for (const auto& request : requests) alone = alone - whole_cores(topology, request.cpus);
        if (!alone.empty()) requests.push_back({.place = requests.front().place, .cpus = alone});
        try {
            return divide_cores(topology, hardware, requests, cpus_pinned_by_domains(facts));
        } catch (const Error& error) {
            if (alone.empty()) throw;
            refuse(error.what(), alone);
        }
    }

    void plan_cpus(const Layout& layout, const std::vector<SliceNeeds>& needs) {
        auto tied =
            circumstances.follows_record() ? std::map<std::string, CpuSet>{} : tied_cpus(needs, facts);
        std::vector<CoreRequest> requests;
        for (const auto& slice : needs) {
            const Place place{layout.file, slice.line, slice.name};
            NodeSet nodes;
            for (const auto& name : slice.near) nodes = nodes | nodes_of_name(name, slice, place);
            if (!slice.has_own_cpus() && !slice.near.empty())
                throw Error(place, "near needs cores; without them the slice shares those of system.slice");
            if (slice.has_own_cpus())
                requests.push_back({place, slice.cores, slice.cpus, nodes, cpus_in_force(slice.name, facts),
                                    tied[slice.name]});
        }
        const NodeSet near_system = std::exchange(requests.front().nodes, {});
        const CpuSet kept = cores_of_outsiders();
        const auto sets = divide(requests, kept);
        if (!near_system.empty() && nodes_of(topology, sets.front()) != near_system) {
            plan.warnings.push_back(
                fmt::format("system.slice stays beside the lowest CPU, although its devices are on node {}.",
                            near_system.ranges()));
        }
        CpuSet left = topology.online - kept;
        auto next = sets.begin();
        for (const auto& slice : needs) {
            const CpuSet& cpus = slice.has_own_cpus() ? *next++ : sets.front();
            plan.target.slices.push_back({.name = slice.name, .cpus = cpus, .services = slice.services});
            left = left - cpus;
        }
        if (left.empty()) refuse(layout.file + ": no core is left for the VMs", kept);
        plan.target.slices.back().cpus = left;
    }
};

// The slices of an earlier layout that this one does not have.
std::vector<Portion> leaving_slices(const std::vector<std::string>& named, const Facts& facts,
                                    std::vector<Portion> released) {
    for (const auto& portion : facts.host.applied ? facts.host.applied->slices : std::vector<Portion>{}) {
        if (std::ranges::count(released, portion.name, &Portion::name) == 0)
            released.push_back({portion.name});
    }
    std::erase_if(released,
                  [&](const Portion& portion) { return std::ranges::count(named, portion.name) != 0; });
    return released;
}

}  // namespace

std::vector<Group> outsiders_of(const Facts& facts, const std::vector<std::string>& named) {
    const CpuSet& online = facts.host.topology.online;
    std::vector<Group> outsiders;
    for (const auto& group : facts.around.neighbours) {
        const std::string& name = group.path.parts().front();
        if (is_host_group(group.path) || name == default_vm_slice || std::ranges::count(named, name) != 0)
            continue;
        CpuSet& kept = outsiders.emplace_back(group).own_cpus;
        kept = (kept & online) == online ? CpuSet{} : kept & online;
        // A partition further down has CPUs that its ancestors do not show.
        for (const auto& inner : facts.around.others) {
            if (group.path.holds(inner.path) && inner.is_partition()) kept = kept | inner.cpus;
        }
    }
    return outsiders;
}

std::size_t usual_system_cores(const Topology& topology) {
    std::size_t cores = 0;
    for (const auto& node : topology.nodes) cores += node.cores.size();
    if (cores <= 8) return 1;
    return cores <= 64 ? 2 : 4;
}

Plan make_plan(const Layout& layout, const Facts& facts, const Hardware& hardware,
               const Circumstances& circumstances) {
    const Topology& topology = facts.host.topology;
    const auto& applied = facts.host.applied;
    const auto needs = all_needs(layout, topology);
    std::vector<std::string> named;
    std::ranges::transform(needs, std::back_inserter(named), &SliceNeeds::name);
    const auto leaving = leaving_slices(named, facts, circumstances.released);

    // A few KiB more or less at a boot are no reason to rewrite the units.
    const bool same_memory = applied && is_same_memory(applied->memory, topology.memory);
    Plan plan{.target = {.steers_interrupts = layout.steers_interrupts,
                         .online = topology.online,
                         .memory = same_memory ? applied->memory : topology.memory},
              .outsiders = outsiders_of(host_under(facts, leaving, {}, {}), named)};
    if (!circumstances.booting) refuse_typos(layout, facts, plan);
    CpuPlanner{facts, hardware, circumstances, plan}.plan_cpus(layout, needs);
    plan_memory(layout, needs, facts, circumstances, plan);
    preview(facts, leaving, circumstances.overcommit, plan);
    return plan;
}

}  // namespace sliceprobe

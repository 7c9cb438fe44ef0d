#include "model/partition/plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "model/findings/phrases.hpp"
#include "model/partition/cores.hpp"

namespace sliceprobe {
namespace {

std::size_t usual_system_cores(const Topology& topology) {
    std::size_t cores = 0;
    for (const auto& node : topology.nodes) cores += node.cores.size();
    if (cores <= 8) return 1;
    return cores <= 64 ? 2 : 4;
}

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
    throw Error(place, name, "no such device; there are " + first_few(names, ", ", 60));
}

struct Locator {
    const Facts& facts;
    const Hardware& hardware;
    bool booting;

    NodeSet nodes_of_name(const std::string& name, const SliceNeeds& slice, const Place& place,
                          Plan& plan) const {
        const Topology& topology = facts.host.topology;
        for (const auto& node : topology.nodes) {
            if (lower_case(name) == fmt::format("node{}", node.id)) return {node.id};
        }
        NodeSet nodes;
        const auto& known = facts.host.applied ? facts.host.applied->devices : std::vector<KnownDevice>{};
        const auto before = std::ranges::find(known, name, &KnownDevice::name);
        const Device* device = find_device(hardware, name);
        if (device == nullptr && (!booting || before == known.end()))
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
        if (booting && before != known.end() && (nodes - before->nodes).empty()) nodes = before->nodes;
        plan.target.devices.push_back({name, nodes});
        return nodes;
    }

    NodeSet nodes_near(const SliceNeeds& slice, const Place& place, Plan& plan) const {
        NodeSet nodes;
        for (const auto& name : slice.near) nodes = nodes | nodes_of_name(name, slice, place, plan);
        return nodes;
    }
};

CpuSet cpus_in_force(const std::string& name, const Facts& facts) {
    if (facts.host.applied) {
        const Share* share = facts.host.applied->find(name);
        if (share != nullptr) return share->cpus;
    }
    const Group* group = facts.around.top_group(name);
    return group != nullptr && group->sets_cpuset() && group->cpus != facts.host.topology.online ? group->cpus
                                                                                                 : CpuSet{};
}

void plan_cpus(const Layout& layout, const std::vector<SliceNeeds>& needs, const Locator& locator,
               Plan& plan) {
    const Facts& facts = locator.facts;
    const Topology& topology = facts.host.topology;
    std::vector<CoreRequest> requests;
    for (const auto& slice : needs) {
        const Place place{layout.file, slice.line, slice.name};
        const NodeSet nodes = locator.nodes_near(slice, place, plan);
        if (!slice.has_own_cpus() && !slice.near.empty())
            throw Error(place, "near needs cores; without them the slice shares those of system.slice");
        if (slice.has_own_cpus())
            requests.push_back({place, slice.cores, slice.cpus, nodes, cpus_in_force(slice.name, facts)});
    }
    const NodeSet near_system = std::exchange(requests.front().nodes, {});
    const auto sets = divide_cores(topology, locator.hardware, requests, facts.pinned_cpus());
    if (!near_system.empty() && nodes_of(topology, sets.front()) != near_system) {
        plan.warnings.push_back(
            fmt::format("system.slice stays beside the lowest CPU, although its devices are on node {}.",
                        near_system.ranges()));
    }
    CpuSet left = topology.online;
    auto next = sets.begin();
    for (const auto& slice : needs) {
        plan.target.slices.push_back({.name = slice.name,
                                      .cpus = slice.has_own_cpus() ? *next++ : sets.front(),
                                      .services = slice.services});
        left = left - plan.target.slices.back().cpus;
    }
    plan.target.slices.back().cpus = left;
}

}  // namespace

Plan make_plan(const Layout& layout, const Facts& facts, const Hardware& hardware, bool booting) {
    const Topology& topology = facts.host.topology;
    const auto needs = all_needs(layout, topology);
    Plan plan{.target = {.steers_interrupts = layout.steers_interrupts,
                         .online = topology.online,
                         .memory = topology.memory}};
    plan_cpus(layout, needs, {facts, hardware, booting}, plan);
    plan_memory(layout, needs, facts, plan);
    preview(facts, plan);
    return plan;
}

std::string proposed_layout(const Topology& topology) {
    const std::uint64_t mebibytes = topology.memory.kib() / 1024;
    const auto limit = [&](std::uint64_t part, std::uint64_t least, std::uint64_t most) {
        const auto size = std::max<std::uint64_t>(
            1, std::min(std::clamp(mebibytes / part / 256 * 256, least, most), mebibytes * 4 / part));
        return size % 1024 == 0 ? fmt::format("{}G", size / 1024) : fmt::format("{}M", size);
    };
    return fmt::format("[system.slice]\ncores = {}\nmemory = {}\n\n[user.slice]\nmemory = {}\n",
                       usual_system_cores(topology), limit(16, 1024, 8192), limit(64, 512, 2048));
}

}  // namespace sliceprobe

#include "output/core_map.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

namespace sliceprobe {
namespace {

constexpr std::size_t cores_per_row = 48;
constexpr std::size_t cores_per_group = 8;
constexpr std::size_t label_width = 11;

struct Owner {
    char mark;
    Ink ink;
    std::string name;
    CpuSet cpus;
};

// A CPU shows the first owner that has it. Slices that hold the same CPUs share a letter.
std::vector<Owner> owners_of(const Topology& topology, const Capacity& capacity, const Surroundings& around) {
    std::vector<Owner> owners{{'#', Ink::green, "VMs, pinnable", capacity.pinnable},
                              {'+', Ink::yellow, "VMs, not pinnable", capacity.allowed - capacity.pinnable}};
    CpuSet rest = capacity.ignored;
    char letter = 'a';
    const auto add = [&](const Group& group) {
        const CpuSet cpus = group.cpus & capacity.ignored;
        if (cpus.empty()) return;
        rest = rest - cpus;
        const auto same = std::ranges::find(owners, cpus, &Owner::cpus);
        if (same != owners.end()) {
            same->name += ", " + group.path.name();
        } else {
            owners.push_back({letter <= 'z' ? letter++ : '*', Ink::cyan, group.path.name(), cpus});
        }
    };
    for (const bool with_cpuset : {true, false}) {
        for (const auto& group : around.neighbours) {
            if (group.sets_cpuset == with_cpuset) add(group);
        }
    }
    std::for_each(around.lineage.rbegin(), around.lineage.rend(), add);
    owners.push_back({'.', Ink::red, "no slice", rest});
    owners.push_back({' ', Ink::bold, "offline, not shown", topology.present - topology.online});
    std::erase_if(owners, [](const Owner& owner) { return owner.cpus.empty(); });
    return owners;
}

std::string row(std::string_view label, std::span<const Core> cores, std::size_t thread,
                const std::vector<Owner>& owners, const Palette& palette) {
    std::string text = fmt::format("{:{}}", label, label_width);
    std::vector<unsigned> cpus;
    for (std::size_t i = 0; i < cores.size(); ++i) {
        if (i != 0 && i % cores_per_group == 0) text += ' ';
        if (thread >= cores[i].cpus.size()) {
            text += ' ';
            continue;
        }
        cpus.push_back(*(cores[i].cpus.begin() + static_cast<std::ptrdiff_t>(thread)));
        const auto owner =
            std::ranges::find_if(owners, [&](const Owner& o) { return o.cpus.contains(cpus.back()); });
        text += palette(owner->ink, std::string(1, owner->mark));
    }
    const std::size_t used = label_width + cores.size() + (cores.size() - 1) / cores_per_group + 2;
    std::string ids = range_list(cpus);
    if (used + ids.size() > screen_width) ids = fmt::format("{}..{}", cpus.front(), cpus.back());
    return fmt::format("{}  {}\n", text, ids);
}

}  // namespace

std::string core_map(const Topology& topology, const Capacity& capacity, const Surroundings& around,
                     const Palette& palette) {
    const auto owners = owners_of(topology, capacity, around);
    std::string text;
    for (const auto& node : topology.nodes) {
        std::string label = fmt::format("  node {}", node.id);
        if (node.cores.empty()) text += fmt::format("{:{}}no CPUs\n", label, label_width);
        for (std::size_t first = 0; first < node.cores.size(); first += cores_per_row) {
            const auto cores =
                std::span(node.cores).subspan(first, std::min(cores_per_row, node.cores.size() - first));
            std::size_t threads = 0;
            for (const auto& core : cores) threads = std::max(threads, core.cpus.size());
            for (std::size_t thread = 0; thread < threads; ++thread) {
                text += row(std::exchange(label, ""), cores, thread, owners, palette);
            }
        }
    }
    for (const auto& owner : owners) {
        auto line = folded("    ", owner.mark == '#' && capacity.pinnable == capacity.allowed
                                       ? owner.name
                                       : fmt::format("{}: {}", owner.name, owner.cpus.ranges()));
        text += line.replace(2, 1, palette(owner.ink, std::string(1, owner.mark)));
    }
    return text;
}

}  // namespace sliceprobe

#include "output/core_map.hpp"

#include <fmt/format.h>
#include <span>
#include <utility>

#include "model/phrases.hpp"

namespace sliceprobe {
namespace {

constexpr std::size_t cores_per_row = 48;
constexpr std::size_t cores_per_group = 8;
constexpr std::size_t label_width = 11;

/// One entry of the legend. A CPU shows the mark of the first owner that has it.
struct MapOwner {
    char mark;
    Ink ink;
    std::string legend;
    CpuSet cpus;
};

// The CPUs that two other slices have both set for themselves.
CpuSet contested_cpus(const Topology& topology, const Surroundings& around) {
    CpuSet of_host;
    CpuSet of_others;
    CpuSet contested;
    for (const auto& group : around.neighbours) {
        if (!group.sets_cpuset() || group.cpus == topology.online) continue;
        const bool is_host = is_host_group(group.path);
        contested = contested | (group.cpus & (is_host ? of_others : of_host | of_others));
        (is_host ? of_host : of_others) = (is_host ? of_host : of_others) | group.cpus;
    }
    return contested;
}

template <class Mark>
std::string marks_of(std::string_view label, std::span<const Core> cores, Mark mark) {
    std::string text = fmt::format("{:{}}", label, label_width);
    for (std::size_t i = 0; i < cores.size(); ++i)
        text.append(i != 0 && i % cores_per_group == 0 ? " " : "").append(mark(cores[i]));
    return text;
}

std::string thread_row(std::string_view label, std::span<const Core> cores, std::size_t thread,
                       const std::vector<MapOwner>& owners, const Palette& palette) {
    std::vector<unsigned> cpus;
    const std::string text = marks_of(label, cores, [&](const Core& core) {
        if (thread >= core.cpus.size()) return std::string(" ");
        cpus.push_back(*(core.cpus.begin() + static_cast<std::ptrdiff_t>(thread)));
        const auto owner =
            std::ranges::find_if(owners, [&](const MapOwner& o) { return o.cpus.contains(cpus.back()); });
        return palette(owner->ink, std::string(1, owner->mark));
    });
    const std::size_t used = label_width + cores.size() + (cores.size() - 1) / cores_per_group + 2;
    std::string ids = range_list(cpus);
    if (used + ids.size() > screen_width) ids = fmt::format("{}..{}", cpus.front(), cpus.back());
    return fmt::format("{}  {}\n", text, ids);
}

// Cores of one group show the same digit.
std::string group_row(const char* what, std::span<const Core> cores, const std::vector<CpuSet>& groups) {
    if (groups.empty()) return {};
    const auto digit_of = [&](const Core& core) {
        const auto group = std::ranges::find_if(
            groups, [&](const CpuSet& cpus) { return cpus.contains(core.cpus.lowest()); });
        return group == groups.end() ? std::string("?") : std::to_string((group - groups.begin()) % 10);
    };
    return fmt::format("{}  {}\n", marks_of("", cores, digit_of), what);
}

template <class Predicate>
std::string device_row(std::string_view label, const Hardware& hardware, Predicate is_there) {
    std::vector<std::string> rows;
    for (const auto kind : {Device::Kind::network, Device::Kind::disk}) {
        std::vector<std::string> names;
        for (const auto& device : hardware.devices) {
            if (device.kind == kind && is_there(device)) names.push_back(device.name);
        }
        if (!names.empty()) rows.push_back(first_few(names));
    }
    return rows.empty() ? "" : folded(label, fmt::to_string(fmt::join(rows, "; ")));
}

// Slices that hold the same CPUs share a letter.
std::vector<MapOwner> owners_of(const Topology& topology, const Capacity& capacity,
                                const Surroundings& around) {
    std::vector<MapOwner> owners{
        {'#', Ink::green, "VMs, pinnable", capacity.pinnable},
        {'+', Ink::yellow, "VMs, not pinnable", capacity.allowed - capacity.pinnable},
        {'!', Ink::red, "in two slices", contested_cpus(topology, around) & capacity.ignored}};
    CpuSet rest = capacity.ignored;
    char letter = 'a';
    const auto add = [&](const Group& group) {
        const CpuSet cpus = group.cpus & capacity.ignored;
        if (cpus.empty()) return;
        rest = rest - cpus;
        const std::string name = group.path.name() + (group.stopped ? " (stopped)" : "");
        const auto same = std::ranges::find(owners.begin() + 3, owners.end(), cpus, &MapOwner::cpus);
        if (same != owners.end()) {
            same->legend += ", " + name;
        } else {
            owners.push_back({letter <= 'z' ? letter++ : '*', Ink::cyan, name, cpus});
        }
    };
    for (const bool with_cpuset : {true, false}) {
        for (const auto& group : around.neighbours) {
            if (group.sets_cpuset() == with_cpuset) add(group);
        }
    }
    std::for_each(around.lineage.rbegin(), around.lineage.rend(), add);
    for (const auto& group : around.others) {
        if (!(group.cpus & rest).empty()) add(group);
    }
    owners.push_back({'.', Ink::red, "no slice", rest});
    owners.push_back({' ', Ink::bold, "offline, not shown", topology.present - topology.online});
    std::erase_if(owners, [](const MapOwner& owner) { return owner.cpus.empty(); });
    for (auto& owner : owners) {
        if (owner.mark != '#' || capacity.pinnable != capacity.allowed)
            owner.legend += ": " + owner.cpus.ranges();
    }
    return owners;
}

}  // namespace

std::string core_map(const Facts& facts, const Hardware& hardware, const Palette& palette) {
    const Topology& topology = facts.host.topology;
    const auto owners = owners_of(topology, facts.capacity, facts.around);
    std::string text =
        fmt::format("{}: a column for each core, a row for each thread\n", palette(Ink::bold, "CPUs"));
    const bool one_node = topology.nodes.size() == 1;
    for (const auto& node : topology.nodes) {
        std::string label = fmt::format("  node {}", node.id);
        if (node.cores.empty()) text += fmt::format("{:{}}no CPUs\n", label, label_width);
        for (std::size_t first = 0; first < node.cores.size(); first += cores_per_row) {
            const auto cores =
                std::span(node.cores).subspan(first, std::min(cores_per_row, node.cores.size() - first));
            std::size_t threads = 0;
            for (const auto& core : cores) threads = std::max(threads, core.cpus.size());
            for (std::size_t thread = 0; thread < threads; ++thread)
                text += thread_row(std::exchange(label, ""), cores, thread, owners, palette);
            text += group_row("last-level cache", cores, hardware.caches) +
                    group_row("kind of core", cores, hardware.kinds);
        }
        text += device_row(fmt::format("{:{}}devices: ", "", label_width), hardware,
                           [&](const Device& device) { return one_node || device.nodes.contains(node.id); });
    }
    text += device_row("  on no known node: ", hardware,
                       [&](const Device& device) { return !one_node && device.nodes.empty(); });
    for (const auto& owner : owners)
        text += folded("    ", owner.legend).replace(2, 1, palette(owner.ink, std::string(1, owner.mark)));
    return text;
}

}  // namespace sliceprobe

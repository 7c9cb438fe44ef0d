#include "parsers/cgroup/slice.hpp"

#include <fmt/format.h>

#include <set>

#include "parsers/cgroup/controllers.hpp"
#include "parsers/systemd/unit_file.hpp"

namespace sliceprobe {
namespace {

[[noreturn]] void refuse_absent(const FileSource& source, const CgroupTree& tree, const Slice& slice) {
    constexpr std::size_t most_listed = 40;
    const auto known = tree.known_slices(source, slice.path);
    std::string names = "/";
    for (std::size_t i = 0; i < std::min(known.size(), most_listed); ++i) names += ", " + known[i].name();
    if (known.size() > most_listed) names += fmt::format(" and {} more", known.size() - most_listed);
    throw Changed(fmt::format("slice '{}' does not exist; the slices are: {}", slice.name, names));
}

// On v1 systemd sets no cpusets, and the kernel has no memory.high.
UnitSettings settings_that_apply(const FileSource& source, const CgroupTree& tree, Bytes memory) {
    auto settings = parse_unit_settings(read_unit_files(source, std::string(default_vm_slice)), memory);
    if (!tree.cpuset || !tree.cpuset->is_v2()) {
        if (settings.cpus) settings.skipped.push_back(settings.cpus->file + ": AllowedCPUs needs cgroup v2");
        settings.cpus.reset();
        settings.mems.reset();
    }
    if (!tree.memory || !tree.memory->is_v2()) settings.memory_high.reset();
    return settings;
}

}  // namespace

Slice read_slice(const FileSource& source, const CgroupTree& tree, const Topology& topology,
                 const std::string& name) {
    Slice slice{.name = name, .path = CgroupPath::from_name(name, {"--slice"})};
    if (!slice.path.is_root() && tree.all().empty()) {
        throw Error({"/proc/mounts"}, fmt::format("no cgroup is mounted, so there is no slice '{}'", name));
    }
    const Controller cpuset(source, tree.cpuset, slice.path);
    const Controller memory(source, tree.memory, slice.path);
    const Controller cpu(source, tree.cpu, slice.path);
    const Controller hugetlb(source, tree.hugetlb, slice.path);
    const bool in_all = cpuset.has_group() && memory.has_group() && cpu.has_group() && hugetlb.has_group();
    slice.exists = in_all || tree.has(source, slice.path);
    // If the slice appeared after the controllers looked for it, they would report the root's limits as its
    // own.
    for (const auto& [controller, hierarchy] : {std::pair{&cpuset, &tree.cpuset},
                                                {&memory, &tree.memory},
                                                {&cpu, &tree.cpu},
                                                {&hugetlb, &tree.hugetlb}}) {
        if (!slice.path.is_root() && *hierarchy && !controller->has_group() &&
            (*hierarchy)->find(source, slice.path)) {
            throw Changed(fmt::format("slice '{}' keeps coming and going", name));
        }
    }
    const bool is_vm_slice = slice.path.unit() == default_vm_slice;
    if (!slice.exists && !is_vm_slice) refuse_absent(source, tree, slice);

    slice.cpus = cpuset.effective_cpus();
    slice.mems = cpuset.effective_mems();
    slice.memory_max = memory.memory_max();
    slice.memory_high = memory.memory_high();
    slice.quota = cpu.quota();
    std::set<Bytes> page_sizes;
    for (const auto& node : topology.nodes) {
        for (const auto& pool : node.pools) page_sizes.insert(pool.page_size);
    }
    for (const Bytes size : page_sizes) {
        if (auto limit = hugetlb.hugetlb_limit(size)) slice.hugetlb_limits.emplace(size, std::move(*limit));
    }
    slice.hugepages_charged = tree.memory && tree.memory->mount.has_option("memory_hugetlb_accounting");
    if (std::ranges::any_of(topology.nodes, &Node::is_memory_only))
        slice.lists_mems = !cpuset.own_mems().empty();
    slice.cpus_knob = cpuset.cpus_knob();
    slice.mems_knob = cpuset.mems_knob();
    slice.memory_knob = memory.memory_knob();

    // On v1 the cpuset is made by hand, and can be there before systemd has started the slice.
    if (is_vm_slice && (!slice.exists || (tree.systemd && !tree.systemd->find(source, slice.path)))) {
        slice = with_unit_settings(std::move(slice), settings_that_apply(source, tree, topology.memory));
        slice.exists = slice.exists && slice.from_unit.empty();
        slice.lists_mems = slice.lists_mems || std::ranges::count(slice.from_unit, "AllowedMemoryNodes") != 0;
    }
    return slice;
}

}  // namespace sliceprobe

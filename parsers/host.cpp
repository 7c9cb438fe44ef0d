#include "parsers/host.hpp"

#include "base/id_list.hpp"
#include "parsers/cgroup/controllers.hpp"
#include "parsers/cgroup/hugepage_holders.hpp"
#include "parsers/cgroup/slice.hpp"
#include "parsers/kernel/topology.hpp"
#include "parsers/libvirt/vms.hpp"
#include "parsers/partition/applied.hpp"

namespace sliceprobe {
namespace {

Group read_group(const FileSource& source, const CgroupTree& tree, const CgroupPath& path,
                 const CpuSet& online) {
    const Controller cpuset(source, tree.cpuset, path);
    const Controller memory(source, tree.memory, path);
    const auto effective = cpuset.effective_cpus();
    return {.path = path,
            .cpus = effective ? effective->value & online : online,
            .sets_cpuset = !cpuset.own_cpus().empty(),
            .invalid_partition =
                cpuset.partition() && cpuset.partition()->value.find("invalid") != std::string::npos
                    ? cpuset.partition()
                    : std::nullopt,
            .own_memory_limit = memory.own_memory_max(),
            .cpus_knob = cpuset.cpus_knob(),
            .memory_knob = memory.memory_knob()};
}

}  // namespace

Host read_host(const FileSource& source, const std::string& slice, bool with_vms) {
    Host host;
    source.settle([&] {
        const CgroupTree tree = read_cgroup_tree(source);
        host.topology = read_topology(source);
        host.slice = read_slice(source, tree, host.topology, slice);
        const Controller memory(source, tree.memory, host.slice.path);
        host.charges = {memory.charged_against(host.slice.memory_max),
                        memory.charged_against(host.slice.memory_high)};
        host.applied = read_applied(source);
        host.held_outside = read_pages_held_outside(source, tree, host);
        if (with_vms) host.vms = read_vms(source, tree, host.slice.path, VmDetail::sums);
        // The kernel offers no snapshot. Two readings that agree stand in for one.
        if (read_slice(source, tree, host.topology, slice) != host.slice) {
            throw Changed("slice '" + slice + "' keeps changing while it is read");
        }
        if (read_online_cpus(source) != host.topology.online) {
            throw Changed({"/sys/devices/system/cpu/online"}, "keeps changing while the host is read");
        }
    });
    return host;
}

Host read_host(const FileSource& source, const Settings& settings) {
    return read_host(source, settings.slice, settings.policy.headroom.automatic);
}

Surroundings read_surroundings(const FileSource& source, const Host& host) {
    const CgroupPath& path = host.slice.path;
    Surroundings around;
    source.settle([&] {
        around = {};
        const CgroupTree tree = read_cgroup_tree(source);
        std::size_t hidden = 0;  // Levels above a mounted subtree.
        for (const auto& hierarchy : tree.all()) hidden = std::max(hidden, hierarchy.top.depth());
        for (std::size_t depth = hidden + 1; depth <= path.depth(); ++depth) {
            const CgroupPath ours = path.ancestor(depth);
            around.lineage.push_back(read_group(source, tree, ours, host.topology.online));
            for (const auto& other : tree.slices_in(source, path.ancestor(depth - 1))) {
                if (other != ours)
                    around.neighbours.push_back(read_group(source, tree, other, host.topology.online));
            }
        }
        if (!host.slice.exists && host.slice.memory_max && !around.lineage.empty()) {
            around.lineage.back().own_memory_limit = host.slice.memory_max->value;
        }
        if (const auto file = source.read("/sys/devices/system/cpu/isolated")) {
            around.isolated = kernel_list<CpuSet>(*file);
        }
        if (const auto counters = Controller(source, tree.memory, path).oom_counters())
            around.oom_kills = counters->kills;
    });
    return around;
}

}  // namespace sliceprobe

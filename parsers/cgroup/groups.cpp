#include "base/id_list.hpp"
#include "parsers/cgroup/controllers.hpp"
#include "parsers/cgroup/neighbours.hpp"
#include "parsers/cgroup/usage.hpp"
#include "parsers/libvirt/names.hpp"
#include "parsers/systemd/unit_file.hpp"

namespace sliceprobe {
namespace {

UnitSettings configured_for(const FileSource& source, const CgroupPath& path, Bytes memory) {
    const auto unit = path.unit();
    if (!unit) return {};
    const auto files = read_unit_files(source, *unit);
    try {
        return parse_unit_settings(files, memory);
    } catch (const Error& error) {
        return {.skipped = {error.what()}};
    }
}

// What the report has read of a neighbour is not read again.
Group read_group(const FileSource& source, const CgroupTree& tree, const CgroupPath& path, const Host& host) {
    const Topology& topology = host.topology;
    const bool stopped = !tree.has(source, path);
    const auto known = std::ranges::find(host.neighbours.groups, path, &Group::path);
    const bool is_read = !stopped && known != host.neighbours.groups.end() && known->trouble.empty();
    Group group = is_read ? *known : Group{path};
    if (!is_read) read_memory_of(source, tree, host, group);

    const Controller cpuset(source, tree.cpuset, path);
    const Controller memory(source, tree.memory, path);
    const auto effective = cpuset.effective_cpus();
    group.stopped = stopped;
    group.cpus = effective ? effective->value & topology.online : topology.online;
    group.own_cpus = cpuset.own_cpus();
    group.own_mems = cpuset.own_mems();
    group.partition = cpuset.partition();
    group.balances_load = cpuset.balances_load();
    group.own_quota = Controller(source, tree.cpu, path).own_quota();
    group.oom = read_kills_in(source, tree, path);
    group.configured = configured_for(source, path, topology.memory);
    group.cpus_knob = cpuset.cpus_knob();
    group.memory_knob = memory.memory_knob();
    if (!group.stopped) return group;
    if (group.configured.memory_max) group.own_memory_limit = group.configured.memory_max->value;
    if (group.configured.cpus && tree.cpuset && tree.cpuset->is_v2())
        group.own_cpus = group.configured.cpus->value & topology.online;
    if (group.sets_cpuset()) group.cpus = group.own_cpus;
    return group;
}

// A partition takes its CPUs from all its ancestors, so only a walk of the whole tree finds their owner.
void read_deeper_groups(const FileSource& source, const CgroupTree& tree, const Host& host,
                        Surroundings& around) {
    if (!tree.cpuset) return;
    std::set<std::string> known;
    for (const auto* groups : {&around.lineage, &around.neighbours}) {
        for (const auto& group : *groups) known.insert(group.path.text());
    }
    const std::string cpus_name = '/' + Controller(source, tree.cpuset, tree.cpuset->top).cpuset_file("cpus");
    std::vector<std::pair<CgroupPath, CpuSet>> waiting{{tree.cpuset->top, host.topology.online}};
    while (!waiting.empty()) {
        const auto [parent, inherited] = std::move(waiting.back());
        waiting.pop_back();
        for (auto& name : source.list(tree.cpuset->folder_of(parent), Entries::folders)) {
            if (is_folder_of_vm(name) || parent.depth() + 1 >= CgroupPath::max_depth) continue;
            const CgroupPath path = parent.child(std::move(name));
            const std::string folder = tree.cpuset->folder_of(path);
            const CpuSet own =
                kernel_list<CpuSet>(source.read(folder + cpus_name).value_or(File{})) & host.topology.online;
            const bool is_known = known.contains(path.text());
            const bool narrows = !own.empty() && (own != inherited || path.depth() == 1);
            const auto partition = source.read(folder + "/cpuset.cpus.partition");
            if (!is_known && (narrows || (partition && partition->value() != "member"))) {
                around.others.push_back(read_group(source, tree, path, host));
            } else if (!is_known && own.empty()) {
                // A recording names no service that owns nothing.
                for (const auto& file : {cpus_name, std::string("/cpuset.cpus.partition")})
                    source.forget(folder + file);
            }
            waiting.emplace_back(path, own.empty() ? inherited : own);
        }
    }
}

}  // namespace

void read_groups(const FileSource& source, const CgroupTree& tree, const Host& host, Surroundings& around) {
    const CgroupPath& path = host.slice.path;
    std::size_t hidden = 0;  // Levels above a mounted subtree.
    for (const auto& hierarchy : tree.all()) hidden = std::max(hidden, hierarchy.top.depth());
    for (std::size_t depth = hidden + 1; depth <= path.depth(); ++depth) {
        const CgroupPath ours = path.ancestor(depth);
        around.lineage.push_back(read_group(source, tree, ours, host));
        for (const auto& other : tree.slices_in(source, path.ancestor(depth - 1))) {
            if (other != ours) around.neighbours.push_back(read_group(source, tree, other, host));
        }
    }
    for (const auto& name :
         hidden == 0 && !path.is_root() ? configured_slices(source) : std::set<std::string>{}) {
        const CgroupPath other = CgroupPath::from_name(name, {});
        if (other.holds(path) || tree.has(source, other)) continue;
        if (Group group = read_group(source, tree, other, host); group.sets_cpuset())
            around.neighbours.push_back(std::move(group));
    }
    read_deeper_groups(source, tree, host, around);
    around.cpusets_on_v1 = tree.cpuset && !tree.cpuset->is_v2();
    if (hidden == 0)
        around.root_balances_load = Controller(source, tree.cpuset, {}).balances_load().value_or(true);
}

}  // namespace sliceprobe

#include "parsers/cgroup/neighbours.hpp"

#include "parsers/cgroup/controllers.hpp"
#include "parsers/kernel/meminfo.hpp"
#include "parsers/libvirt/names.hpp"

namespace sliceprobe {
namespace {

void read_limits(const Controller& memory, Group& group) {
    group.own_memory_limit = memory.own_memory_max();
    group.own_memory_high = memory.own_memory_high();
}

void read_use(const Controller& memory, const Host& host, Group& group) {
    const auto holding = memory.holding(host.slice.hugepages_charged);
    if (!holding) return;
    group.unreclaimable = holding->unreclaimable;
    group.charged_pages = holding->hugepages;
    if (host.topology.nodes.size() > 1 && group.held() > Bytes{})
        group.held_by_node = memory.memory_by_node(group.held());
}

class NeighbourReader {
public:
    NeighbourReader(const FileSource& source, const CgroupTree& tree, const Host& host)
        : source_(source), tree_(tree), host_(host) {}

    Neighbourhood read() && {
        const CgroupPath& slice = host_.slice.path;
        for (const auto& level : tree_.memory ? tree_.memory->levels(source_, slice) : std::vector<Level>{}) {
            read_level(level);
        }
        add_stopped_slices();
        read_kernel_memory(source_, host_, found_);
        read_unowned();
        return std::move(found_);
    }

private:
    // Returns whether it was read. A group that has just gone holds nothing, and is no trouble.
    template <class Reading>
    bool read_for(Group& group, Reading reading) const {
        try {
            reading();
            return true;
        } catch (const Error& error) {
            if (!source_.has_folder(memory_folder(group.path))) return true;
            if (group.trouble.empty()) group.trouble = error.what();
            return false;
        }
    }

    std::string memory_folder(const CgroupPath& path) const {
        return tree_.memory ? tree_.memory->folder_of(path) : "";
    }

    // Inside the VMs' slice, only containers and services compete with the VMs. On an LXC host that slice is
    // the root, and there every group competes unless it holds a VM or a container of OpenNebula's.
    bool competes(const CgroupPath& parent, const CgroupPath& path) const {
        const CgroupPath& slice = host_.slice.path;
        if (parent != slice) return !path.holds(slice);
        const std::string& name = path.parts().back();
        const bool is_other = slice.is_root() ? !is_vm_group(path) && !is_opennebulas_container(name)
                                              : is_vm_group(slice) && is_one_workload(name);
        return is_other &&
               std::ranges::none_of(host_.vms, [&](const Vm& vm) { return path.holds(vm.cgroup); });
    }

    void read_level(const Level& level) {
        if (level.path != host_.slice.path && !level.path.is_root()) {
            const Controller memory(source_, tree_.memory, level.path);
            for (const auto limit : {memory.own_memory_max(), memory.own_memory_high()}) {
                if (limit) found_.limits.push_back({level.path, *limit});
            }
        }
        for (auto& name : source_.list(level.folder, Entries::folders)) {
            if (level.path == host_.slice.path && is_folder_of_vm(name)) continue;
            const CgroupPath path = level.path.child(std::move(name));
            if (competes(level.path, path)) add_group(path);
        }
    }

    void read_place(Group& group) const {
        const Controller cpuset(source_, tree_.cpuset, group.path);
        if (const auto cpus = cpuset.effective_cpus()) group.cpus = cpus->value;
        if (const auto mems = cpuset.effective_mems()) group.mems = mems->value;
    }

    Group read_group(const CgroupPath& path) const {
        Group group{path};
        group.is_unknown = !read_for(group, [&] { read_limits({source_, tree_.memory, path}, group); });
        const Portion* portion = host_.applied ? host_.applied->find(path.name()) : nullptr;
        if (group.is_unknown && portion != nullptr && portion->memory_max) {
            group.own_memory_limit = portion->memory_max;
            group.is_unknown = false;
        }
        const bool has_use = read_for(group, [&] { read_use({source_, tree_.memory, path}, host_, group); });
        if (!has_use && !group.limit()) group.is_unknown = true;
        const bool takes_nothing =
            !group.limit() && group.held() == Bytes{} && is_one_workload(path.parts().back());
        if (host_.topology.nodes.size() > 1 && !takes_nothing && !read_for(group, [&] { read_place(group); }))
            group.is_unknown = true;
        return group;
    }

    void read_limited_slices(Group& parent) const {
        for (auto& name : source_.list(memory_folder(parent.path), Entries::folders)) {
            if (!name.ends_with(".slice") || parent.path.depth() + 1 >= CgroupPath::max_depth) continue;
            Group slice{parent.path.child(std::move(name))};
            read_limits({source_, tree_.memory, slice.path}, slice);
            if (slice.limit()) parent.limited_slices.push_back(read_group(slice.path));
        }
    }

    void add_group(const CgroupPath& path) {
        Group group = read_group(path);
        if (!group.limit() && !group.is_unknown) {
            if (!is_one_workload(path.parts().back())) {
                read_for(group, [&] { read_limited_slices(group); });
            } else if (group.held() == Bytes{}) {
                // A recording names no service that holds nothing.
                return source_.forget(memory_folder(path));
            }
        }
        found_.groups.push_back(std::move(group));
    }

    // A slice of the layout has no cgroup until its first service starts.
    void add_stopped_slices() {
        if (!host_.applied || host_.slice.path.is_root()) return;
        std::vector<Portion> stopped = host_.applied->slices;
        std::erase_if(stopped, [&](const Portion& portion) {
            return std::ranges::count(found_.groups, CgroupPath::from_name(portion.name, {}), &Group::path) !=
                   0;
        });
        found_ = under_layout(std::move(found_), stopped, host_.slice.path);
    }

    // On v1, memory accounting is usually off for the host's own processes, so no group shows their memory.
    void read_unowned() {
        Bytes anonymous;
        const File meminfo = source_.require("/proc/meminfo");
        for (const char* key : {"AnonPages", "Shmem"})
            anonymous += find_meminfo(meminfo, key).value_or(Bytes{});
        if (host_.slice.path.is_root() || anonymous == Bytes{}) return;
        Group own;
        read_use({source_, tree_.memory, host_.slice.path}, host_, own);
        if (!own.unreclaimable && host_.slice.exists) return;
        Bytes unowned = anonymous - own.held();
        NodeBytes explained = own.held_by_node;
        for (const auto& group : found_.groups) {
            if (host_.slice.path.holds(group.path)) continue;
            unowned = unowned - group.held();
            for (const auto& [node, size] : group.held_by_node) explained[node] += size;
        }
        NodeBytes weights;
        for (const auto& node : host_.topology.nodes)
            weights[node.id] = node.anonymous - explained[node.id] + Bytes{node.memory > Bytes{} ? 1U : 0U};
        found_.unowned = spread(unowned, weights);
    }

    const FileSource& source_;
    const CgroupTree& tree_;
    const Host& host_;
    Neighbourhood found_;
};

}  // namespace

Neighbourhood read_neighbours(const FileSource& source, const CgroupTree& tree, const Host& host) {
    return NeighbourReader(source, tree, host).read();
}

void read_memory_of(const FileSource& source, const CgroupTree& tree, const Host& host, Group& group) {
    const Controller memory(source, tree.memory, group.path);
    read_limits(memory, group);
    read_use(memory, host, group);
}

}  // namespace sliceprobe

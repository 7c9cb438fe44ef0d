#include "parsers/cgroup/neighbours.hpp"

#include "model/host/surroundings.hpp"
#include "parsers/cgroup/controllers.hpp"
#include "parsers/kernel/meminfo.hpp"
#include "parsers/libvirt/names.hpp"

namespace sliceprobe {
namespace {

std::optional<Bytes> own_limit_of(const Controller& memory) {
    const auto hard = memory.own_memory_max();
    return hard ? hard : memory.own_memory_high();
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
        read_kernel();
        return std::move(found_);
    }

private:
    // Returns whether it was read. A group that has just gone holds nothing, and is no trouble.
    template <class Reading>
    // NOLINTNEXTLINE(misc-no-recursion): through add_group
    bool read_for(Neighbour& group, Reading reading) const {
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

    // Inside the slice, only containers and services are not the VMs'. The root holds the host's own slices.
    bool competes(const CgroupPath& parent, const CgroupPath& path) const {
        const CgroupPath& slice = host_.slice.path;
        if (slice.is_root()) return is_host_group(path);
        if (parent != slice) return !path.holds(slice);
        const std::string& name = path.parts().back();
        return is_vm_group(slice) && is_one_workload(name) && !vm_of_folder(name);
    }

    void read_level(const Level& level) {
        if (level.path != host_.slice.path && !level.path.is_root()) {
            const Controller memory(source_, tree_.memory, level.path);
            for (const auto limit : {memory.own_memory_max(), memory.own_memory_high()}) {
                if (limit) found_.limits.push_back({level.path, *limit});
            }
        }
        for (auto& name : source_.list(level.folder, Entries::folders)) {
            const CgroupPath path = level.path.child(std::move(name));
            if (competes(level.path, path)) add_group(path);
        }
    }

    void read_use(Neighbour& group) const {
        const Controller memory(source_, tree_.memory, group.path);
        group.unreclaimable = memory.unreclaimable().value_or(Bytes{});
        if (host_.slice.hugepages_charged)
            group.unreclaimable = group.unreclaimable - memory.charged_hugepages();
        if (host_.topology.nodes.size() > 1 && group.unreclaimable > Bytes{})
            group.held_by_node = memory.memory_by_node();
    }

    void read_place(Neighbour& group) const {
        const Controller cpuset(source_, tree_.cpuset, group.path);
        if (const auto cpus = cpuset.effective_cpus()) group.cpus = cpus->value;
        if (const auto mems = cpuset.effective_mems()) group.mems = mems->value;
    }

    // A slice without a limit can hold slices that have one.
    // NOLINTBEGIN(misc-no-recursion): no deeper than a cgroup's path
    void split_off_limited(Neighbour& parent) {
        for (auto& name : source_.list(memory_folder(parent.path), Entries::folders)) {
            if (!name.ends_with(".slice") || parent.path.depth() + 1 >= CgroupPath::max_depth) continue;
            const CgroupPath path = parent.path.child(std::move(name));
            if (!own_limit_of(Controller(source_, tree_.memory, path))) continue;
            add_group(path);
            const Neighbour& child = found_.groups.back();
            parent.unreclaimable = parent.unreclaimable - child.unreclaimable;
            for (const auto& [node, size] : child.held_by_node)
                parent.held_by_node[node] = parent.held_by_node[node] - size;
        }
    }

    void add_group(const CgroupPath& path) {
        Neighbour group{path};
        group.limit_is_known =
            read_for(group, [&] { group.limit = own_limit_of(Controller(source_, tree_.memory, path)); });
        const Share* share = host_.applied ? host_.applied->find(path.name()) : nullptr;
        if (!group.limit_is_known && share != nullptr && share->memory_max) {
            group.limit = share->memory_max;
            group.limit_is_known = true;
        }
        // Where neither its limit nor its use is known, nothing is.
        if (!read_for(group, [&] { read_use(group); }) && !group.limit) group.limit_is_known = false;
        const bool is_workload = is_one_workload(path.parts().back());
        if (is_workload && !group.limit && group.limit_is_known && group.unreclaimable == Bytes{}) {
            // A recording names no service that holds nothing.
            source_.forget(memory_folder(path));
            return;
        }
        if (host_.topology.nodes.size() > 1 && !read_for(group, [&] { read_place(group); }))
            group.limit_is_known = false;
        if (!is_workload && !group.limit && group.limit_is_known)
            read_for(group, [&] { split_off_limited(group); });
        found_.groups.push_back(std::move(group));
    }
    // NOLINTEND(misc-no-recursion)

    // A slice of the layout has no cgroup until its first service starts.
    void add_stopped_slices() {
        if (!host_.applied || host_.slice.path.is_root()) return;
        std::vector<Share> stopped = host_.applied->slices;
        std::erase_if(stopped, [&](const Share& share) {
            return std::ranges::count(found_.groups, CgroupPath::from_name(share.name, {}),
                                      &Neighbour::path) != 0;
        });
        found_ = under_layout(std::move(found_), stopped, host_.slice.path);
    }

    void read_kernel() {
        const File meminfo = source_.require("/proc/meminfo");
        found_.per_cpu = find_meminfo(meminfo, "Percpu").value_or(Bytes{});
        if (const auto file = source_.read("/proc/sys/vm/min_free_kbytes"))
            found_.min_free = Bytes::from_kib(parse_unsigned(file->value(), file->place()));
        read_unowned(find_meminfo(meminfo, "AnonPages").value_or(Bytes{}) +
                     find_meminfo(meminfo, "Shmem").value_or(Bytes{}));
    }

    // Without memory accounting, as is usual on v1, the host's own processes are in no group that counts.
    void read_unowned(Bytes anonymous) {
        if (host_.slice.path.is_root() || anonymous == Bytes{}) return;
        const Controller memory(source_, tree_.memory, host_.slice.path);
        const auto own = memory.unreclaimable();
        if (!own && host_.slice.exists) return;
        Bytes unowned = anonymous - own.value_or(Bytes{});
        NodeBytes explained = memory.memory_by_node();
        for (const auto& group : found_.groups) {
            if (host_.slice.path.holds(group.path)) continue;
            unowned = unowned - group.unreclaimable;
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

}  // namespace sliceprobe

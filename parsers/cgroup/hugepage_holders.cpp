#include "parsers/cgroup/hugepage_holders.hpp"

#include "parsers/cgroup/controllers.hpp"
#include "parsers/kernel/process.hpp"
#include "parsers/libvirt/vms.hpp"

namespace sliceprobe {
namespace {

std::vector<NodePages> pages_in_use(const Topology& topology) {
    std::vector<NodePages> used;
    for (const auto& node : topology.nodes) {
        for (const auto& pool : node.pools) {
            if (pool.free < pool.pages) used.push_back({node.id, pool.page_size, pool.pages - pool.free});
        }
    }
    return used;
}

Bytes pages_of_vms(const FileSource& source, const CgroupTree& tree, const Host& host) {
    const auto vms =
        host.vms.empty() ? read_vms(source, tree, host.slice.path, VmDetail::sums) : std::vector<Vm>{};
    Bytes size;
    for (const auto& vm : host.vms.empty() ? vms : host.vms) size += vm.hugepages;
    return size;
}

Bytes mapped_outside(const FileSource& source, const Host& host) {
    const CgroupPath& slice = host.slice.path;
    std::vector<pid_t> inside;
    std::ranges::transform(host.vms, std::back_inserter(inside), &Vm::pid);
    std::ranges::sort(inside);
    Bytes size;
    for (const pid_t pid : list_processes(source)) {
        if (std::ranges::binary_search(inside, pid)) continue;
        const Task process(source, pid);
        const Bytes mapped = process.facts().value_or(TaskFacts{}).hugepages;
        const auto groups = mapped == Bytes{} ? std::vector<Membership>{} : process.cgroups();
        if (!groups.empty() &&
            std::ranges::none_of(groups, [&](const Membership& m) { return slice.holds(m.path); })) {
            size += mapped;
        } else if (mapped == Bytes{}) {
            source.forget("/proc/" + std::to_string(pid) + "/status");
        } else {
            source.forget("/proc/" + std::to_string(pid) + "/cgroup");
        }
    }
    return size;
}

// The cgroups beside each level of the slice.
std::vector<Controller> groups_outside(const FileSource& source, const CgroupTree& tree,
                                       const CgroupPath& slice) {
    std::vector<Controller> groups;
    for (const auto& level : tree.hugetlb ? tree.hugetlb->levels(source, slice) : std::vector<Level>{}) {
        if (level.path == slice) break;
        for (auto& name : source.list(level.folder, Entries::folders)) {
            const CgroupPath path = level.path.child(std::move(name));
            if (!path.holds(slice)) groups.emplace_back(source, tree.hugetlb, path);
        }
    }
    return groups;
}

enum class Counted { none, some, all };

// Adds to `anywhere` what a group holds without saying on which node. Both are by page size.
Counted count_by_controller(const std::vector<Controller>& groups,
                            std::map<Bytes, std::map<unsigned, Bytes>>& by_node,
                            std::map<Bytes, Bytes>& anywhere) {
    bool counted = false;
    try {
        for (const auto& group : groups) {
            for (auto& [size, sum] : anywhere) {
                const auto held = group.hugetlb_in_use(size);
                counted = counted || held;
                const auto nodes =
                    held == Bytes{} ? std::map<unsigned, std::uint64_t>{} : group.hugetlb_bytes_by_node(size);
                if (nodes.empty()) sum += held.value_or(Bytes{});
                for (const auto& [node, bytes] : nodes) by_node[size][node] += Bytes{bytes};
            }
        }
    } catch (const Denied&) {
        return Counted::some;
    }
    return counted ? Counted::all : Counted::none;
}

}  // namespace

std::vector<NodePages> read_pages_outside(const FileSource& source, const CgroupTree& tree,
                                          const Host& host) {
    std::vector<NodePages> pools = pages_in_use(host.topology);
    if (pools.empty() || host.slice.path.is_root()) return {};
    const Bytes in_use = size_of(pools);
    std::map<Bytes, std::map<unsigned, Bytes>> by_node;
    std::map<Bytes, Bytes> anywhere;
    for (const auto& pool : pools) anywhere[pool.page_size] = {};
    const Counted counted =
        count_by_controller(groups_outside(source, tree, host.slice.path), by_node, anywhere);
    Bytes by_controller;
    for (const auto& [size, unplaced] : anywhere) by_controller += unplaced + size_of(by_node[size]);
    // The controller misses the pages that were taken before it was turned on. A switch maps the pages of the
    // VMs that it serves, too.
    Bytes others = in_use - by_controller;
    const Bytes inside = counted == Counted::all ? read_pages_held_inside(source, tree, host) : Bytes{};
    others = others > inside ? others - std::max(inside, pages_of_vms(source, tree, host)) : Bytes{};
    if (others > Bytes{} && counted != Counted::some)
        others = std::min(others, mapped_outside(source, host) - by_controller);
    for (auto& [size, unplaced] : anywhere) {
        unplaced += others;
        // A VM that oned does not count is a neighbour too.
        for (const auto& vm : host.vms) {
            const auto node = vm.only_node();
            if (!vm.is_counted) (node ? by_node[size][*node] : unplaced) += vm.hugepages;
        }
    }
    for (auto& pool : pools) {
        pool.pages =
            std::min(pool.pages, (by_node[pool.page_size][pool.node] + anywhere[pool.page_size]).count /
                                     pool.page_size.count);
    }
    return pools;
}

Bytes read_pages_held_inside(const FileSource& source, const CgroupTree& tree, const Host& host) {
    std::map<Bytes, std::optional<Bytes>> counted;
    const Controller hugetlb(source, tree.hugetlb, host.slice.path);
    for (const auto& pool : pages_in_use(host.topology))
        counted[pool.page_size] = hugetlb.hugetlb_in_use(pool.page_size);
    Bytes size;
    for (const auto& entry : counted) {
        if (!entry.second) return pages_of_vms(source, tree, host);
        size += *entry.second;
    }
    return size;
}

}  // namespace sliceprobe

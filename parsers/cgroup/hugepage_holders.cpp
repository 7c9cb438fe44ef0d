#include <set>

#include "parsers/cgroup/controllers.hpp"
#include "parsers/cgroup/usage.hpp"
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

// None unless the controller counts every size that is in use.
std::optional<Bytes> counted_inside(const FileSource& source, const CgroupTree& tree, const Host& host) {
    std::map<Bytes, std::optional<Bytes>> counted;
    const Controller hugetlb(source, tree.hugetlb, host.slice.path);
    for (const auto& pool : pages_in_use(host.topology)) {
        if (!counted.contains(pool.page_size))
            counted[pool.page_size] = hugetlb.hugetlb_in_use(pool.page_size);
    }
    Bytes size;
    for (const auto& entry : counted) {
        if (!entry.second) return std::nullopt;
        size += *entry.second;
    }
    return size;
}

struct Qemus {
    std::set<pid_t> pids;
    Bytes pages;
};

// The bare report has not read the VMs.
Qemus qemus_of(const FileSource& source, const CgroupTree& tree, const Host& host) {
    const auto read =
        host.vms.empty() ? read_vms(source, tree, host.slice.path, VmDetail::process) : std::vector<Vm>{};
    Qemus qemus;
    for (const auto& vm : host.vms.empty() ? read : host.vms) {
        qemus.pids.insert(vm.pid);
        qemus.pages += vm.hugepages;
    }
    return qemus;
}

Bytes mapped_outside(const FileSource& source, const CgroupPath& slice, const Qemus& qemus) {
    Bytes size;
    for (const pid_t pid : list_processes(source)) {
        if (qemus.pids.contains(pid)) continue;
        const Task process(source, pid);
        const Bytes mapped = process.facts().value_or(TaskFacts{}).hugepages;
        const auto groups = mapped == Bytes{} ? std::vector<Membership>{} : process.cgroups();
        if (!groups.empty() &&
            std::ranges::none_of(groups, [&](const Membership& m) { return slice.holds(m.path); })) {
            size += mapped;
        } else {
            process.forget(mapped == Bytes{} ? "/status" : "/cgroup");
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

// Pages on a known node are added to `by_node`, and the others to `anywhere`. Both are by page size.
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

void read_pages_outside(const FileSource& source, const CgroupTree& tree, Host& host) {
    std::vector<NodePages> pools = pages_in_use(host.topology);
    if (pools.empty() || host.slice.path.is_root()) return;
    const Bytes in_use = size_of(pools);
    std::map<Bytes, std::map<unsigned, Bytes>> by_node;
    std::map<Bytes, Bytes> anywhere;
    for (const auto& pool : pools) anywhere[pool.page_size] = {};
    const Counted counted =
        count_by_controller(groups_outside(source, tree, host.slice.path), by_node, anywhere);
    Bytes by_controller;
    for (const auto& [size, unplaced] : anywhere) by_controller += unplaced + size_of(by_node[size]);
    // The controller misses the pages that were taken before it was turned on, so the processes are asked for
    // the rest. They can overstate it, since a switch also maps the pages of the VMs that it serves.
    const Bytes inside =
        counted == Counted::all ? counted_inside(source, tree, host).value_or(Bytes{}) : Bytes{};
    Bytes others;
    if (in_use - by_controller > inside) {
        const Qemus qemus = qemus_of(source, tree, host);
        host.pages_of_qemus = qemus.pages;
        others = in_use - by_controller - std::max(inside, qemus.pages);
        if (others > Bytes{} && counted != Counted::some)
            others = std::min(others, mapped_outside(source, host.slice.path, qemus) - by_controller);
    }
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
    host.pages_outside = std::move(pools);
}

Bytes read_pages_held_inside(const FileSource& source, const CgroupTree& tree, const Host& host) {
    if (const auto counted = counted_inside(source, tree, host)) return *counted;
    return host.pages_of_qemus ? *host.pages_of_qemus : qemus_of(source, tree, host).pages;
}

}  // namespace sliceprobe

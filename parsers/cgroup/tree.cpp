#include "parsers/cgroup/tree.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

namespace sliceprobe {
namespace {

// If a hierarchy is mounted twice, the mount that shows more of it wins, and then the one in the usual place.
auto preference(const CgroupMount& mount) {
    return std::tuple(mount.root.size(), !mount.point.starts_with("/sys/fs/cgroup"), mount.point.size(),
                      std::string_view(mount.point));
}

Hierarchy hierarchy_of(const CgroupMount& mount) {
    // A root above the reader's cgroup namespace shows as "/..".
    const bool whole = !mount.root.starts_with('/') || mount.root.starts_with("/..");
    return {mount, whole ? CgroupPath{} : CgroupPath::from_name(mount.root, {mount.point})};
}

}  // namespace

bool is_one_workload(std::string_view name) {
    constexpr std::array suffixes{".scope", ".service",      ".mount",      ".socket",
                                  ".swap",  ".libvirt-qemu", ".libvirt-lxc"};
    return name.starts_with("lxc.") || name.starts_with("slicectl-") ||
           std::ranges::any_of(suffixes, [&](const char* suffix) { return name.ends_with(suffix); });
}

std::string Hierarchy::folder_of(const CgroupPath& path) const {
    std::string folder = mount.point;
    for (std::size_t depth = top.depth(); depth < path.depth(); ++depth)
        folder.append("/").append(path.parts()[depth]);
    return folder;
}

std::vector<Level> Hierarchy::levels(const FileSource& source, const CgroupPath& path) const {
    if (!top.holds(path) && !path.is_root()) {
        throw Error({mount.point},
                    fmt::format("only the cgroup {} is mounted, so the limits of {} are out of sight",
                                top.text(), path.text()));
    }
    std::vector<Level> found{{path.ancestor(top.depth()), mount.point}};
    for (std::size_t depth = top.depth(); depth < path.depth(); ++depth) {
        std::string folder = found.back().folder + '/' + path.parts()[depth];
        if (!source.has_folder(folder)) break;
        found.push_back({path.ancestor(depth + 1), std::move(folder)});
    }
    return found;
}

std::optional<std::string> Hierarchy::find(const FileSource& source, const CgroupPath& path) const {
    if (!top.holds(path)) return std::nullopt;
    Level last = levels(source, path).back();
    if (last.path != path) return std::nullopt;
    return std::move(last.folder);
}

std::vector<Hierarchy> CgroupTree::all() const {
    std::vector<Hierarchy> each;
    for (const auto* one : {&cpuset, &memory, &cpu, &cpuacct, &hugetlb, &unified, &systemd}) {
        if (*one && std::ranges::count(each, (*one)->mount, &Hierarchy::mount) == 0) each.push_back(**one);
    }
    return each;
}

bool CgroupTree::has(const FileSource& source, const CgroupPath& path) const {
    return path.is_root() || std::ranges::any_of(all(), [&](const Hierarchy& one) {
               return one.find(source, path).has_value();
           });
}

std::vector<CgroupPath> CgroupTree::slices_in(const FileSource& source, const CgroupPath& parent) const {
    std::set<std::string> names;
    for (const auto& hierarchy : all()) {
        const auto folder = hierarchy.find(source, parent);
        if (!folder) continue;
        for (auto& name : source.list(*folder, Entries::folders)) {
            if (!is_one_workload(name)) names.insert(std::move(name));
        }
    }
    std::vector<CgroupPath> slices;
    slices.reserve(names.size());
    for (const auto& name : names) slices.push_back(parent.child(name));
    return slices;
}

std::vector<CgroupPath> CgroupTree::known_slices(const FileSource& source, const CgroupPath& path) const {
    std::vector<CgroupPath> slices = slices_in(source, {});
    for (std::size_t next = 0; next < slices.size(); ++next) {
        const CgroupPath parent = slices[next];
        const bool above_path = parent.holds(path) && parent != path;
        if (parent.depth() == CgroupPath::max_depth || (!above_path && !parent.unit())) continue;
        std::ranges::move(slices_in(source, parent), std::back_inserter(slices));
    }
    return slices;
}

CgroupTree read_cgroup_tree(const FileSource& source) {
    const auto table = read_mount_table(source);
    if (!table) return {};
    auto mounts = parse_cgroup_mounts(*table);
    std::ranges::sort(mounts, {}, preference);

    const auto first = [&](auto matches) -> std::optional<Hierarchy> {
        for (const auto& mount : mounts) {
            if (matches(mount) && source.has_folder(mount.point)) return hierarchy_of(mount);
        }
        return std::nullopt;
    };
    const auto on_v1 = [&](std::string_view option) {
        return first(
            [&](const CgroupMount& mount) { return mount.type != "cgroup2" && mount.has_option(option); });
    };
    CgroupTree tree;
    tree.unified = first([](const CgroupMount& mount) { return mount.type == "cgroup2"; });
    const auto controller = [&](std::string_view name) {
        const auto hierarchy = on_v1(name);
        return hierarchy ? hierarchy : tree.unified;
    };
    tree.cpuset = controller("cpuset");
    tree.memory = controller("memory");
    tree.cpu = controller("cpu");
    tree.cpuacct = controller("cpuacct");
    tree.hugetlb = controller("hugetlb");
    tree.systemd = on_v1("name=systemd");
    return tree;
}

}  // namespace sliceprobe

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/host/cgroup_path.hpp"
#include "parsers/kernel/mounts.hpp"

namespace sliceprobe {

/// A cgroup's folder in one hierarchy.
struct Level {
    CgroupPath path;
    std::string folder;
};

/// One mounted cgroup hierarchy.
struct Hierarchy {
    CgroupMount mount;
    CgroupPath top;  ///< The root, unless only a subtree is mounted.

    bool is_v2() const { return mount.type == "cgroup2"; }
    /// Where a cgroup at or below the top would be.
    std::string folder_of(const CgroupPath& path) const;
    /// The folders that exist on the way to `path`, the top first.
    std::vector<Level> levels(const FileSource& source, const CgroupPath& path) const;
    std::optional<std::string> find(const FileSource& source, const CgroupPath& path) const;
};

/// Where each controller is: on its v1 hierarchy if it has one, and otherwise on v2.
struct CgroupTree {
    std::optional<Hierarchy> cpuset;
    std::optional<Hierarchy> memory;
    std::optional<Hierarchy> cpu;
    std::optional<Hierarchy> cpuacct;
    std::optional<Hierarchy> hugetlb;
    std::optional<Hierarchy> unified;
    std::optional<Hierarchy> systemd;  ///< v1's `name=systemd`.

    /// Each hierarchy once.
    std::vector<Hierarchy> all() const;
    bool has(const FileSource& source, const CgroupPath& path) const;
    /// The cgroups below `parent` in any hierarchy, less those of single VMs, containers and services.
    std::vector<CgroupPath> slices_in(const FileSource& source, const CgroupPath& parent) const;
    /// The slices below the root and beside each level of `path`, and every systemd slice below those.
    std::vector<CgroupPath> known_slices(const FileSource& source, const CgroupPath& path) const;
};

/// Whether a cgroup of this name is that of a single VM, container or service.
bool is_one_workload(std::string_view name);

CgroupTree read_cgroup_tree(const FileSource& source);

}  // namespace sliceprobe

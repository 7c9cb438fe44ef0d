#pragma once

#include "parsers/kernel/process.hpp"
#include "parsers/libvirt/vms.hpp"

namespace sliceprobe {

/// One VM's files. With a thousand VMs, a `Controller` would spend longer on the levels above them than on
/// them.
struct VmFiles {
    /// The VM's cgroup in one hierarchy.
    struct Folder {
        Folder(const std::optional<Hierarchy>& hierarchy, const CgroupPath& cgroup)
            : path(hierarchy && hierarchy->top.holds(cgroup) ? hierarchy->folder_of(cgroup) : ""),
              is_v2(hierarchy && hierarchy->is_v2()) {}

        std::string path;  ///< Empty where the hierarchy is not mounted.
        bool is_v2;
    };

    const FileSource& source;
    const CgroupTree& tree;
    const CgroupPath& cgroup;
    Folder memory{tree.memory, cgroup};
    Folder cpuset{tree.cpuset, cgroup};
    Folder cpu{tree.cpu, cgroup};
    std::optional<Task> qemu = {};
    bool is_denied = false;  ///< This user was refused one of the files.

    /// `group` is empty, or ends in a slash. A file that this user may not read counts as absent.
    std::optional<File> read(const Folder& folder, std::string_view group, std::string_view name);
    /// `name` is `cpus` or `mems`.
    std::optional<File> read_cpuset(std::string_view group, const std::string& name);
};

/// The folders in `folder`. None where this user may not list it.
std::vector<std::string> folders_in_sight(const FileSource& source, const std::string& folder);

/// Its QEMU, its size and where its memory is. None for a group that turns out to hold no VM.
/// `may_ask_libvirt` turns false once this user is refused one of libvirt's records.
std::optional<Vm> read_vm_memory(VmFiles& files, VmDetail detail, bool& may_ask_libvirt);
std::optional<Bytes> read_own_limit(VmFiles& files);

/// Adds where each thread may run, and how long each vCPU has waited.
void read_vcpus(VmFiles& files, Vm& vm);

}  // namespace sliceprobe

#include "model/host/surroundings.hpp"
#include "parsers/cgroup/controllers.hpp"
#include "parsers/libvirt/names.hpp"
#include "parsers/libvirt/vm_files.hpp"

namespace sliceprobe {
namespace {

// A scope or a service in the VMs' slice may be a QEMU that libvirt did not start. The result is by path.
std::map<std::string, CgroupPath> find_vm_groups(const FileSource& source, const CgroupTree& tree,
                                                 const CgroupPath& top, const CgroupPath& slice,
                                                 bool only_outside = false) {
    std::map<std::string, CgroupPath> found;
    for (const auto& hierarchy : tree.all()) {
        const CgroupPath start = top.is_root() ? hierarchy.top : top;
        std::vector<CgroupPath> waiting{start};
        while (!waiting.empty() && hierarchy.top.holds(start)) {
            const CgroupPath parent = std::move(waiting.back());
            waiting.pop_back();
            if (only_outside && parent == slice) continue;
            const bool is_for_vms = slice.holds(parent) && is_vm_group(parent);
            const std::string folder = hierarchy.folder_of(parent);
            // Another slice, or one below ours, may be closed to this user. Ours must be open.
            for (auto& name :
                 parent == slice ? source.list(folder, Entries::folders) : folders_in_sight(source, folder)) {
                if (is_folder_of_vm(name) || (is_for_vms && is_one_workload(name))) {
                    CgroupPath path = parent.child(std::move(name));
                    found.try_emplace(path.text(), std::move(path));
                } else if (!is_one_workload(name) && parent.depth() + 1 < CgroupPath::max_depth) {
                    waiting.push_back(parent.child(std::move(name)));
                }
            }
        }
    }
    return found;
}

// LXC's containers lie directly below the root.
void add_containers(const FileSource& source, const CgroupTree& tree, std::vector<Vm>& vms) {
    if (!tree.memory || !tree.memory->top.is_root()) return;
    for (const auto& name : folders_in_sight(source, tree.memory->folder_of({}))) {
        if (!name.starts_with("lxc.payload.") || !is_opennebulas_container(name)) continue;
        Vm container{.name = name.substr(name.rfind('.') + 1),
                     .cgroup = CgroupPath{}.child(name),
                     .is_container = true};
        const Controller memory(source, tree.memory, container.cgroup);
        const Controller cpuset(source, tree.cpuset, container.cgroup);
        container.guest_memory = memory.own_memory_max();
        container.charged = memory.unreclaimable();
        container.memory_by_node = memory.memory_by_node(container.unreclaimable());
        if (const auto cpus = cpuset.effective_cpus())
            container.affinities.push_back({cpus->value, cpuset.own_cpus()});
        vms.push_back(std::move(container));
    }
}

std::optional<Vm> read_vm(VmFiles files, VmDetail detail, bool& may_ask_libvirt) {
    auto vm = read_vm_memory(files, detail, may_ask_libvirt);
    if (!vm || detail == VmDetail::process) return vm;
    if (detail == VmDetail::all) read_vcpus(files, *vm);
    // For the offer, `memory.numa_stat` is read last. If that was there, so was the VM.
    const bool was_there = (detail == VmDetail::placed && !vm->memory_by_node.empty()) ||
                           (!files.memory.path.empty() && files.source.has_folder(files.memory.path)) ||
                           files.tree.has(files.source, files.cgroup);
    return was_there ? std::move(vm) : std::nullopt;
}

}  // namespace

std::vector<std::string> folders_in_sight(const FileSource& source, const std::string& folder) {
    try {
        return source.list(folder, Entries::folders);
    } catch (const Denied&) {
        return {};
    }
}

std::optional<File> VmFiles::read(const Folder& folder, std::string_view group, std::string_view name) {
    if (folder.path.empty()) return std::nullopt;
    std::string path;
    path.reserve(folder.path.size() + 1 + group.size() + name.size());
    path.append(folder.path).append("/").append(group).append(name);
    try {
        return source.read(std::move(path));
    } catch (const Denied&) {
        is_denied = true;
        return std::nullopt;
    }
}

std::optional<File> VmFiles::read_cpuset(std::string_view group, const std::string& name) {
    const bool has_prefix = !tree.cpuset || cpuset.is_v2 || !tree.cpuset->mount.has_option("noprefix");
    return read(cpuset, group, has_prefix ? "cpuset." + name : name);
}

std::vector<Vm> read_vms(const FileSource& source, const CgroupTree& tree, const CgroupPath& slice,
                         VmDetail detail) {
    // A group that is being set up or torn down can change more than once.
    constexpr int attempts = 3;
    const auto groups = find_vm_groups(source, tree, detail == VmDetail::all ? CgroupPath{} : slice, slice);
    std::vector<Vm> vms;
    vms.reserve(groups.size());
    bool may_ask_libvirt = true;
    for (const auto& [text, path] : groups) {
        for (int attempt = 0; attempt < attempts; ++attempt) {
            try {
                if (auto vm = read_vm({source, tree, path}, detail, may_ask_libvirt))
                    vms.push_back(std::move(*vm));
                break;
            } catch (const Changed&) {
                continue;
            }
        }
    }
    if (detail == VmDetail::all) add_containers(source, tree, vms);
    return vms;
}

std::vector<Vm> vms_that_can_come_to_harm(const FileSource& source, const CgroupTree& tree,
                                          const Host& host) {
    std::vector<Vm> vms;
    for (const auto& vm : host.vms) {
        VmFiles files{source, tree, vm.cgroup};
        if (const auto limit = read_own_limit(files)) vms.emplace_back(vm).own_limit = limit;
    }
    for (const auto& [text, path] : find_vm_groups(source, tree, {}, host.slice.path, true))
        vms.push_back({.name = vm_of_folder(path.parts().back()).value_or(""), .cgroup = path});
    return vms;
}

}  // namespace sliceprobe

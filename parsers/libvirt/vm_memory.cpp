#include <fmt/format.h>

#include "base/id_list.hpp"
#include "model/capacity/policy.hpp"
#include "parsers/cgroup/values.hpp"
#include "parsers/kernel/hardware.hpp"
#include "parsers/libvirt/domain.hpp"
#include "parsers/libvirt/names.hpp"
#include "parsers/libvirt/qemu_command.hpp"
#include "parsers/libvirt/vm_files.hpp"

namespace sliceprobe {
namespace {

/// A running guest's size, after what was plugged in or ballooned out since its start.
struct PresentSize {
    Bytes size;
    Bytes ballooned;
};

std::optional<PresentSize> parse_present_size(File file) {
    try {
        pugi::xml_document document;
        auto declared =
            parse_guest_memory(load_xml(document, file, {"domstatus", "libvirt"}).child("domain"), file);
        const Bytes size = size_of(resident_parts(declared));
        declared.balloon.reset();
        return PresentSize{size, size_of(resident_parts(declared)) - size};
    } catch (const Error&) {
        return std::nullopt;
    }
}

// libvirt's record also has the VM's disks, addresses and passwords.
std::string sizes_alone(const File& file) {
    const auto present = parse_present_size(file);
    if (!present) return {};
    return fmt::format(
        "<domstatus><domain><memory unit='b'>{}</memory><currentMemory unit='b'>{}</currentMemory></domain>"
        "</domstatus>\n",
        (present->size + present->ballooned).count, present->size.count);
}

// Only root may read libvirt's record.
std::optional<PresentSize> ask_libvirt(const FileSource& source, const std::string& name, bool& may_ask) {
    if (!may_ask || name.find('/') != std::string::npos) return std::nullopt;
    try {
        auto file = source.read_redacted(fmt::format("{}/{}.xml", status_folder, name), domain_xml_limit,
                                         sizes_alone);
        return file ? parse_present_size(std::move(*file)) : std::nullopt;
    } catch (const Error& error) {
        may_ask = dynamic_cast<const Denied*>(&error) == nullptr;
        return std::nullopt;
    }
}

// Memory that was plugged in later is not on the command line. If a guest that can grow holds a GiB more than
// its size and QEMU's usual share, the excess is taken to be such memory.
void count_plugged_memory(Vm& vm, Bytes most_memory) {
    const Bytes at_start = vm.guest_memory.value_or(Bytes{});
    if (most_memory <= at_start) return;
    const Bytes usual = OverheadEstimate{}.fixed(vm.vcpu_count);
    const Bytes resident = vm.unreclaimable() - vm.kernel_memory;
    const Bytes seen = vm.hugepages > Bytes{} ? vm.hugepages : resident;
    constexpr Bytes smallest_module{128 * mebibyte};
    if (seen > at_start + (vm.hugepages > Bytes{} ? Bytes{} : usual + one_gib))
        vm.guest_memory = std::min(most_memory, seen.rounded_down_to(smallest_module));
}

struct Qemu {
    QemuCommand command;
    bool is_below_libvirt = false;  ///< It runs in the group `libvirt` or below, as from libvirt 7.1 on.
    bool may_be_unseen = false;     ///< The command line of a process in the VM's cgroup could not be read.
};

// Helpers such as swtpm share the cgroup. QEMU is the one that was given a size.
bool find_qemu(VmFiles& files, const File& pids, bool of_libvirt, Qemu& qemu, Vm& vm) {
    // A container can have thousands of processes, and a QEMU in one is among the first.
    constexpr std::size_t most_of_a_container = 8;
    auto ids = parse_pids(pids);
    if (!of_libvirt) ids.resize(std::min(ids.size(), most_of_a_container));
    for (const pid_t pid : ids) {
        const Task process(files.source, pid);
        const auto line =
            process.read("cmdline", [](const File& whole) { return parse_qemu_command(whole.text).text(); });
        if (!line) {
            qemu.may_be_unseen = true;
            files.is_denied = files.is_denied || files.source.has_folder(fmt::format("/proc/{}", pid));
        } else if (auto command = parse_qemu_command(line->text);
                   command.memory && (of_libvirt || command.is_qemu)) {
            qemu.command = std::move(command);
            files.qemu = process;
            vm.pid = pid;
            return true;
        }
        process.forget();
    }
    return false;
}

Qemu read_qemu(VmFiles& files, bool of_libvirt, Vm& vm) {
    Qemu qemu;
    for (const auto* folder : {&files.memory, &files.cpu}) {
        for (const std::string_view group : {"libvirt/", "", "libvirt/emulator/", "emulator/"}) {
            // On v2, the emulator's group lists only threads.
            if (group.ends_with("emulator/") && files.memory.is_v2 && folder->path == files.memory.path)
                continue;
            const auto pids = files.read(*folder, group, "cgroup.procs");
            if (!pids || !find_qemu(files, *pids, of_libvirt, qemu, vm)) continue;
            qemu.is_below_libvirt = group.starts_with("libvirt/");
            if (!qemu.command.name.empty()) vm.name = qemu.command.name;
            vm.guest_memory = qemu.command.memory;
            vm.vcpu_count = qemu.command.vcpus;
            vm.parts = qemu.command.parts;
            vm.pins_memory = qemu.command.pins_memory;
            vm.pci_windows = read_pci_windows(files.source, qemu.command.pci_devices);
            if (const auto facts = files.qemu->facts()) vm.hugepages = facts->hugepages;
            return qemu;
        }
    }
    return qemu;
}

void read_charge(VmFiles& files, const Qemu& qemu, Vm& vm) {
    const bool v2 = files.memory.is_v2;
    const auto usage = files.read(files.memory, "", v2 ? "memory.current" : "memory.usage_in_bytes");
    if (!usage) return;
    vm.charged = Bytes{usage->number()};
    const auto stat = files.read(files.memory, "", "memory.stat");
    if (!stat) return;
    vm.reclaimable = parse_reclaimable(*stat, v2, *vm.charged);
    if (qemu.command.shares_memory)
        vm.guest_held = Bytes{find_counter(*stat, v2 ? "shmem" : "total_shmem").value_or(UINT64_MAX)};
    const auto kernel = find_counter(*stat, "kernel");
    vm.kernel_memory = kernel ? Bytes{*kernel} - Bytes{find_counter(*stat, "slab_reclaimable").value_or(0)}
                              : Bytes{find_counter(*stat, "pagetables").value_or(0)};
    if (const auto swap = v2 ? std::nullopt : find_counter(*stat, "total_swap")) vm.swapped = Bytes{*swap};
}

// A guest without a memory backend, or in the mode "restrictive", is bound by its cpuset alone.
void read_binding(VmFiles& files, const Qemu& qemu, Vm& vm) {
    for (const std::string_view group : {"libvirt/vcpu0/", "libvirt/emulator/", "vcpu0/"}) {
        const bool of_a_vcpu = group.ends_with("vcpu0/");
        if (of_a_vcpu ? qemu.is_below_libvirt && !group.starts_with("libvirt/") : !vm.parts.empty()) continue;
        const auto mems = files.read_cpuset(group, "mems");
        if (!mems) continue;
        const auto nodes = kernel_list<NodeSet>(*mems);
        if (of_a_vcpu) vm.bound_nodes = nodes;
        if (vm.parts.empty() && !nodes.empty())
            vm.parts.push_back({.size = vm.guest_memory.value_or(Bytes{1}), .nodes = nodes});
        return;
    }
}

void read_place(VmFiles& files, const Qemu& qemu, bool in_full, Vm& vm) {
    if (in_full || vm.parts.empty()) read_binding(files, qemu, vm);
    const auto is_on_one_node = [](const MemoryPart& part) { return part.nodes.size() == 1; };
    if (!in_full && !vm.parts.empty() && std::ranges::all_of(vm.parts, is_on_one_node)) return;
    if (const auto stat = files.read(files.memory, "", "memory.numa_stat"))
        vm.memory_by_node = parse_memory_by_node(*stat, files.memory.is_v2, vm.unreclaimable());
}

void read_limit_kills_and_swap(VmFiles& files, Vm& vm) {
    const bool v2 = files.memory.is_v2;
    vm.own_limit = read_own_limit(files);
    for (const char* group : {"", "libvirt/"}) {
        if (const auto events = files.read(files.memory, group, v2 ? "memory.events" : "memory.oom_control"))
            vm.kills = std::max(vm.kills, find_counter(*events, "oom_kill").value_or(0));
    }
    if (const auto swap = v2 ? files.read(files.memory, "", "memory.swap.current") : std::nullopt)
        vm.swapped = Bytes{swap->number()};
}

}  // namespace

// libvirt sets a VM's limit on its group `libvirt`, and before 7.1 on the scope.
std::optional<Bytes> read_own_limit(VmFiles& files) {
    std::optional<Bytes> lowest;
    for (const char* group : {"", "libvirt/"}) {
        const auto limit =
            files.read(files.memory, group, files.memory.is_v2 ? "memory.max" : "memory.limit_in_bytes");
        if (const auto size = limit ? parse_size_limit(*limit) : std::nullopt) lowest = capped(*size, lowest);
    }
    return lowest;
}

std::optional<Vm> read_vm_memory(VmFiles& files, VmDetail detail, bool& may_ask_libvirt) {
    const std::string& folder = files.cgroup.parts().back();
    const auto libvirts_name = vm_of_folder(folder);
    Vm vm{.name = libvirts_name.value_or(folder), .cgroup = files.cgroup};
    const Qemu qemu = read_qemu(files, libvirts_name.has_value(), vm);
    if (!libvirts_name && !files.qemu) return std::nullopt;
    vm.is_counted = is_opennebulas_vm(vm.name, folder);
    if (detail == VmDetail::process) return vm;

    read_charge(files, qemu, vm);
    if (const auto present =
            libvirts_name ? ask_libvirt(files.source, vm.name, may_ask_libvirt) : std::nullopt) {
        vm.guest_memory = present->size;
        vm.ballooned = present->ballooned;
        vm.size_is_present = true;
    } else if (vm.guest_memory) {
        count_plugged_memory(vm, qemu.command.most_memory);
    }
    // A process that has just ended cannot be read either. It counts as hidden only if there is another sign
    // that this user is being refused.
    vm.is_hidden =
        !vm.guest_memory && (files.is_denied || (qemu.may_be_unseen && (!may_ask_libvirt || !vm.charged)));
    if (detail >= VmDetail::placed) read_place(files, qemu, detail == VmDetail::all, vm);
    if (detail == VmDetail::all) read_limit_kills_and_swap(files, vm);
    return vm;
}

}  // namespace sliceprobe

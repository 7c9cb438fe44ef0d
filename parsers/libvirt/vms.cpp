#include "parsers/libvirt/vms.hpp"

#include <fmt/format.h>
#include <charconv>

#include "base/id_list.hpp"
#include "model/capacity/overhead.hpp"
#include "model/host/surroundings.hpp"
#include "parsers/cgroup/controllers.hpp"
#include "parsers/cgroup/values.hpp"
#include "parsers/kernel/pci_windows.hpp"
#include "parsers/kernel/process.hpp"
#include "parsers/libvirt/names.hpp"
#include "parsers/libvirt/qemu_command.hpp"
#include "parsers/libvirt/status_file.hpp"

namespace sliceprobe {
namespace {

using std::chrono::microseconds;

// Another slice, or one below ours, may be closed to this user.
std::vector<std::string> folders_in_sight(const FileSource& source, const std::string& folder,
                                          bool required) {
    try {
        return source.list(folder, Entries::folders);
    } catch (const Denied&) {
        if (required) throw;
        return {};
    }
}

// A scope or a service in the VMs' slice may be a QEMU that libvirt did not start.
std::vector<CgroupPath> find_vm_groups(const FileSource& source, const CgroupTree& tree,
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
            for (auto& name : folders_in_sight(source, hierarchy.folder_of(parent), parent == slice)) {
                if (vm_of_folder(name) || (is_for_vms && is_one_workload(name))) {
                    CgroupPath path = parent.child(std::move(name));
                    found.try_emplace(path.text(), std::move(path));
                } else if (!is_one_workload(name) && parent.depth() + 1 < CgroupPath::max_depth) {
                    waiting.push_back(parent.child(std::move(name)));
                }
            }
        }
    }
    std::vector<CgroupPath> groups;
    groups.reserve(found.size());
    for (auto& entry : found) groups.push_back(std::move(entry.second));
    return groups;
}

// libvirt sets a VM's limit on its group `libvirt`, and before 7.1 on the scope.
std::optional<Bytes> own_limit_in(const FileSource& source, const std::string& folder, bool on_v2) {
    std::optional<Bytes> lowest;
    for (const char* level : {"/", "/libvirt/"}) {
        try {
            const auto limit = source.read(folder + level + (on_v2 ? "memory.max" : "memory.limit_in_bytes"));
            if (const auto size = limit ? parse_size_limit(*limit) : std::nullopt)
                lowest = capped(*size, lowest);
        } catch (const Denied&) {
            continue;
        }
    }
    return lowest;
}

// They lie directly below the root.
void add_containers(const FileSource& source, const CgroupTree& tree, std::vector<Vm>& vms) {
    if (!tree.memory || !tree.memory->top.is_root()) return;
    for (const auto& name : folders_in_sight(source, tree.memory->folder_of({}), false)) {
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

std::optional<unsigned> number_after(std::string_view prefix, std::string_view text) {
    unsigned number = 0;
    if (!text.starts_with(prefix) ||
        std::from_chars(text.begin() + prefix.size(), text.end(), number).ec != std::errc{})
        return std::nullopt;
    return number;
}

// Memory that was plugged in later is not on the command line. No QEMU takes a GiB beyond the usual for
// itself, so in a guest that can grow, that much is the guest's.
void count_plugged_memory(Vm& vm, Bytes most_memory) {
    const Bytes at_start = vm.guest_memory.value_or(Bytes{});
    if (most_memory <= at_start) return;
    const Bytes usual = OverheadEstimate{}.fixed(vm.vcpu_count);
    const Bytes resident = vm.unreclaimable() - vm.kernel_memory;
    const Bytes seen = vm.hugepages > Bytes{} ? vm.hugepages : resident;
    constexpr Bytes smallest_module{128 * mebibyte};
    if (seen > at_start + (vm.hugepages > Bytes{} ? Bytes{} : usual + smallest_module * 8))
        vm.guest_memory = std::min(most_memory, seen.rounded_down_to(smallest_module));
}

/// One VM's files. With a thousand VMs, a look at each level of each would cost more than the files do.
class VmReader {
public:
    VmReader(const FileSource& source, const CgroupTree& tree, const CgroupPath& path)
        : source_(source),
          tree_(tree),
          memory_(folder_in(tree.memory, path)),
          cpuset_(folder_in(tree.cpuset, path)),
          cpu_(folder_in(tree.cpu, path)),
          libvirts_name_(vm_of_folder(path.parts().back())),
          vm_{.name = libvirts_name_.value_or(path.parts().back()), .cgroup = path} {}

    /// `may_ask_libvirt` turns false once this user is refused.
    std::optional<Vm> read(VmDetail detail, bool& may_ask_libvirt) && {
        read_process();
        if (!libvirts_name_ && !process_) return std::nullopt;
        vm_.is_counted = is_opennebulas_vm(vm_.name, vm_.cgroup.parts().back());
        read_charge();
        if (detail != VmDetail::sums) read_size(may_ask_libvirt);
        if (detail == VmDetail::placed || detail == VmDetail::all) read_binding();
        const bool on_one_node =
            !vm_.parts.empty() &&
            std::ranges::all_of(vm_.parts, [](const MemoryPart& part) { return part.nodes.size() == 1; });
        if (detail == VmDetail::all || (detail == VmDetail::placed && !on_one_node)) read_nodes();
        if (detail == VmDetail::all) {
            read_own_limits();
            read_vcpus();
        }
        // The last file that was read shows that the VM was still there.
        const bool was_there = detail == VmDetail::placed && !vm_.memory_by_node.empty();
        if (!was_there && (!tree_.memory || !source_.has_folder(memory_))) {
            if (!tree_.has(source_, vm_.cgroup)) return std::nullopt;
        }
        return std::move(vm_);
    }

private:
    static std::string folder_in(const std::optional<Hierarchy>& hierarchy, const CgroupPath& path) {
        return hierarchy && hierarchy->top.holds(path) ? hierarchy->folder_of(path) : "";
    }

    std::optional<File> file(const std::string& folder, std::string_view name, std::string_view rest = {}) {
        if (folder.empty()) return std::nullopt;
        try {
            return source_.read((folder + '/').append(name).append(rest));
        } catch (const Denied&) {
            denied_ = true;
            return std::nullopt;
        }
    }

    static bool on_v2(const std::optional<Hierarchy>& hierarchy) { return hierarchy && hierarchy->is_v2(); }

    void read_charge() {
        const bool v2 = on_v2(tree_.memory);
        const auto usage = file(memory_, v2 ? "memory.current" : "memory.usage_in_bytes");
        if (!usage) return;
        vm_.charged = Bytes{parse_unsigned(usage->value(), usage->place())};
        const auto stat = file(memory_, "memory.stat");
        if (!stat) return;
        vm_.reclaimable = parse_reclaimable(*stat, v2, *vm_.charged);
        if (shares_memory_)
            vm_.guest_held = Bytes{find_counter(*stat, v2 ? "shmem" : "total_shmem").value_or(UINT64_MAX)};
        const auto kernel = find_counter(*stat, "kernel");
        vm_.kernel_memory = kernel
                                ? Bytes{*kernel} - Bytes{find_counter(*stat, "slab_reclaimable").value_or(0)}
                                : Bytes{find_counter(*stat, "pagetables").value_or(0)};
    }

    // Helpers such as swtpm share the cgroup. QEMU is the one that was given a size.
    void read_process() {
        for (const std::string* folder : {&memory_, &cpu_}) {
            for (const char* name : {"libvirt/cgroup.procs", "cgroup.procs", "libvirt/emulator/cgroup.procs",
                                     "emulator/cgroup.procs"}) {
                if (std::string_view(name).find("emulator") != std::string_view::npos &&
                    on_v2(tree_.memory) && *folder == memory_)
                    continue;
                if (const auto pids = file(*folder, name); pids && find_qemu(*pids)) {
                    is_below_libvirt_ = std::string_view(name).starts_with("libvirt/");
                    return;
                }
            }
        }
    }

    bool find_qemu(const File& pids) {
        // A container can have thousands, and a QEMU in one is among the first.
        constexpr std::size_t most_of_a_container = 8;
        auto ids = parse_pids(pids);
        if (!libvirts_name_) ids.resize(std::min(ids.size(), most_of_a_container));
        for (const pid_t pid : ids) {
            const Task process(source_, pid);
            const auto line = process.read(
                "cmdline", [](const File& whole) { return parse_qemu_command(whole.text).text(); });
            QemuCommand command = parse_qemu_command(line ? line->text : "");
            if (!command.memory || (!libvirts_name_ && !command.is_qemu)) {
                unseen_process_ = unseen_process_ || !line;
                denied_ = denied_ || (!line && source_.has_folder(fmt::format("/proc/{}", pid)));
                process.forget();
                continue;
            }
            if (!command.name.empty()) vm_.name = std::move(command.name);
            vm_.guest_memory = command.memory;
            vm_.vcpu_count = command.vcpus;
            vm_.parts = std::move(command.parts);
            vm_.pins_memory = command.pins_memory;
            vm_.pci_windows = read_pci_windows(source_, command.pci_devices);
            most_memory_ = command.most_memory;
            shares_memory_ = command.shares_memory;
            if (const auto facts = process.facts()) vm_.hugepages = facts->hugepages;
            process_ = process;
            vm_.pid = pid;
            return true;
        }
        return false;
    }

    void read_size(bool& may_ask_libvirt) {
        std::optional<PresentSize> present;
        try {
            if (may_ask_libvirt && libvirts_name_) present = read_present_size(source_, vm_.name);
        } catch (const Denied&) {
            may_ask_libvirt = false;
        }
        if (present) {
            vm_.guest_memory = present->size;
            vm_.ballooned = present->ballooned;
            vm_.size_is_present = true;
        } else if (vm_.guest_memory) {
            count_plugged_memory(vm_, most_memory_);
        }
        // A process that has just ended is unseen too, but root is refused nothing.
        vm_.is_hidden =
            !vm_.guest_memory && (denied_ || (unseen_process_ && (!may_ask_libvirt || !vm_.charged)));
    }

    std::string cpuset_prefix(const std::string& below) const {
        return below + (tree_.cpuset && tree_.cpuset->mount.has_option("noprefix") ? "/" : "/cpuset.");
    }

    // A guest without a memory backend, or in the mode "restrictive", is bound by its cpuset alone.
    void read_binding() {
        for (const char* group : {"libvirt/vcpu0", "libvirt/emulator", "vcpu0"}) {
            if (!vm_.parts.empty() || (is_below_libvirt_ && *group == 'v')) return;
            const auto mems = file(cpuset_, cpuset_prefix(group), "mems");
            if (!mems) continue;
            if (auto nodes = kernel_list<NodeSet>(*mems); !nodes.empty())
                vm_.parts.push_back({.size = vm_.guest_memory.value_or(Bytes{1}), .nodes = std::move(nodes)});
            return;
        }
    }

    void read_nodes() {
        if (const auto stat = file(memory_, "memory.numa_stat"))
            vm_.memory_by_node = parse_memory_by_node(*stat, on_v2(tree_.memory), vm_.unreclaimable());
    }

    void read_own_limits() {
        const bool v2 = on_v2(tree_.memory);
        if (!memory_.empty()) vm_.own_limit = own_limit_in(source_, memory_, v2);
        for (const char* level : {"", "libvirt/"}) {
            if (const auto events = file(memory_, level, v2 ? "memory.events" : "memory.oom_control"))
                vm_.kills = std::max(vm_.kills, find_counter(*events, "oom_kill").value_or(0));
        }
        const auto swap = file(memory_, v2 ? "memory.swap.current" : "memory.stat");
        if (swap && v2) vm_.swapped = Bytes{parse_unsigned(swap->value(), swap->place())};
        if (const auto size = swap && !v2 ? find_counter(*swap, "total_swap") : std::nullopt)
            vm_.swapped = Bytes{*size};
    }

    static void read_thread(const Task& thread, const std::optional<TaskFacts>& facts, Vcpu& vcpu,
                            Affinity& affinity) {
        if (facts && facts->cpus) affinity.cpus = *facts->cpus;
        if (const auto times = thread.read("schedstat", [](const File& whole) { return whole.text; });
            times && !times->text.empty()) {
            auto rest = times->value();
            take_word(rest);
            vcpu.waited = microseconds(parse_unsigned(take_word(rest), times->place()) / 1000);
        }
    }

    void add_vcpu(Vcpu vcpu, Affinity affinity) {
        vcpu.affinity = std::ranges::find(vm_.affinities, affinity) - vm_.affinities.begin();
        if (vcpu.affinity == vm_.affinities.size()) vm_.affinities.push_back(std::move(affinity));
        vm_.vcpus.push_back(vcpu);
    }

    std::optional<microseconds> read_throttled(const std::string& below) {
        const bool v2 = on_v2(tree_.cpu);
        const auto time = find_counter(file(cpu_, below, "cpu.stat").value_or(File{}),
                                       v2 ? "throttled_usec" : "throttled_time");
        return time ? std::optional(microseconds(*time / (v2 ? 1 : 1000))) : std::nullopt;
    }

    // Where the kernel does not track pressure, the file can exist and refuse to be read.
    std::optional<microseconds> read_pressure(const std::string& below) {
        std::optional<File> pressure;
        try {
            pressure = file(cpu_, below, "/cpu.pressure");
        } catch (const Unsupported&) {
            return std::nullopt;
        }
        if (!pressure) return std::nullopt;
        const auto line = pressure->value().substr(0, pressure->text.find('\n'));
        return microseconds(parse_unsigned(line.substr(line.rfind('=') + 1), pressure->place()));
    }

    void read_vcpu_group(const std::string& below, Vcpu vcpu) {
        Affinity affinity;
        const std::string prefix = cpuset_prefix(below);
        if (const auto asked = file(cpuset_, prefix, "cpus")) affinity.asked = kernel_list<CpuSet>(*asked);
        if (const auto mems = vm_.vcpus.empty() ? file(cpuset_, prefix, "mems") : std::nullopt)
            vm_.bound_nodes = kernel_list<NodeSet>(*mems);
        if (const auto own = read_throttled(below + '/')) vcpu.throttled = *own;
        if (whole_vm_throttled_)
            vcpu.throttled = vcpu.throttled.value_or(microseconds{}) + *whole_vm_throttled_;
        auto members = file(cpuset_, below, on_v2(tree_.cpuset) ? "/cgroup.threads" : "/tasks");
        if (!members) members = file(cpu_, below, on_v2(tree_.cpu) ? "/cgroup.threads" : "/tasks");
        if (const auto ids = members ? parse_pids(*members) : std::vector<pid_t>{};
            process_ && !ids.empty()) {
            const Task thread = process_->thread(ids.front());
            read_thread(thread, thread.facts(), vcpu, affinity);
        }
        if (!vcpu.waited) vcpu.waited = read_pressure(below);
        if (!affinity.cpus.empty() || denied_) return add_vcpu(vcpu, std::move(affinity));
        const auto effective =
            Controller(source_, tree_.cpuset, CgroupPath::from_name(vm_.cgroup.text() + '/' + below, {}))
                .effective_cpus();
        affinity.cpus = effective ? effective->value : affinity.asked;
        add_vcpu(vcpu, std::move(affinity));
    }

    void read_helper_pin(const std::string& level, const std::string& name) {
        const auto asked = file(cpuset_, cpuset_prefix(level + name), "cpus");
        if (auto cpus = asked ? kernel_list<CpuSet>(*asked) : CpuSet{}; !cpus.empty())
            vm_.helper_pins[name] = std::move(cpus);
    }

    void read_vcpus() {
        // A quota for the whole VM stops all its vCPUs. It is on the group `libvirt`, and before 7.1 on the
        // scope.
        whole_vm_throttled_ = read_throttled("libvirt/");
        if (!whole_vm_throttled_) whole_vm_throttled_ = read_throttled("");
        for (const std::string* folder : {&cpuset_, &cpu_}) {
            for (const std::string level : {"libvirt/", ""}) {
                if (folder->empty() || !vm_.vcpus.empty()) continue;
                for (const auto& name : folders_in_sight(source_, *folder + '/' + level, false)) {
                    if (const auto index = number_after("vcpu", name))
                        read_vcpu_group(level + name, {*index});
                    if (name == "emulator" || name.starts_with("iothread")) read_helper_pin(level, name);
                }
            }
        }
        // Without the cpu controllers libvirt makes no group for a vCPU, but QEMU names its thread.
        for (const pid_t id : process_&& vm_.vcpus.empty() ? process_->threads() : std::vector<pid_t>{}) {
            const Task thread = process_->thread(id);
            const auto facts = thread.facts();
            const auto index = facts ? number_after("CPU ", facts->name) : std::nullopt;
            if (!index) continue;
            Vcpu vcpu{*index};
            Affinity affinity;
            read_thread(thread, facts, vcpu, affinity);
            add_vcpu(vcpu, std::move(affinity));
        }
        std::ranges::sort(vm_.vcpus, {}, &Vcpu::index);
    }

    const FileSource& source_;
    const CgroupTree& tree_;
    // The VM's folder for each controller. Empty where that is not mounted.
    std::string memory_;
    std::string cpuset_;
    std::string cpu_;
    std::optional<std::string> libvirts_name_;
    std::optional<Task> process_;
    std::optional<microseconds> whole_vm_throttled_;
    Bytes most_memory_;
    bool shares_memory_ = false;
    bool is_below_libvirt_ = false;  ///< Its threads are, as from libvirt 7.1 on.
    bool denied_ = false;
    bool unseen_process_ = false;
    Vm vm_;
};

}  // namespace

std::vector<Vm> read_vms(const FileSource& source, const CgroupTree& tree, const CgroupPath& slice,
                         VmDetail detail) {
    std::vector<Vm> vms;
    bool may_ask_libvirt = true;
    for (const auto& path :
         find_vm_groups(source, tree, detail == VmDetail::all ? CgroupPath{} : slice, slice)) {
        // A group that is being set up or torn down can change more than once.
        for (int attempt = 0; attempt < 3; ++attempt) {
            try {
                if (auto vm = VmReader(source, tree, path).read(detail, may_ask_libvirt))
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
        if (!tree.memory || !tree.memory->top.holds(vm.cgroup)) continue;
        if (const auto limit = own_limit_in(source, tree.memory->folder_of(vm.cgroup), tree.memory->is_v2()))
            vms.emplace_back(vm).own_limit = limit;
    }
    for (const auto& path : find_vm_groups(source, tree, {}, host.slice.path, true))
        vms.push_back({.name = vm_of_folder(path.parts().back()).value_or(""), .cgroup = path});
    return vms;
}

}  // namespace sliceprobe

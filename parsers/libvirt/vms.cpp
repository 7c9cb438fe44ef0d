#include "parsers/libvirt/vms.hpp"

#include <fmt/format.h>
#include <charconv>

#include "base/id_list.hpp"
#include "parsers/cgroup/controllers.hpp"
#include "parsers/cgroup/values.hpp"
#include "parsers/kernel/process.hpp"
#include "parsers/libvirt/names.hpp"
#include "parsers/libvirt/qemu_command.hpp"

namespace sliceprobe {
namespace {

using std::chrono::microseconds;

std::vector<CgroupPath> find_vm_groups(const FileSource& source, const CgroupTree& tree,
                                       const CgroupPath& top) {
    std::map<std::string, CgroupPath> found;
    for (const auto& hierarchy : tree.all()) {
        const CgroupPath start = top.is_root() ? hierarchy.top : top;
        std::vector<CgroupPath> waiting{start};
        while (!waiting.empty() && hierarchy.top.holds(start)) {
            const CgroupPath parent = std::move(waiting.back());
            waiting.pop_back();
            for (auto& name : source.list(hierarchy.folder_of(parent), Entries::folders)) {
                if (vm_of_folder(name)) {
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

std::optional<unsigned> number_after(std::string_view prefix, std::string_view text) {
    unsigned number = 0;
    if (!text.starts_with(prefix) ||
        std::from_chars(text.begin() + prefix.size(), text.end(), number).ec != std::errc{})
        return std::nullopt;
    return number;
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
          vm_{.name = *vm_of_folder(path.parts().back()), .cgroup = path} {}

    std::optional<Vm> read(VmDetail detail) && {
        read_charge();
        read_process();
        if (detail == VmDetail::all) {
            read_nodes();
            read_vcpus();
        }
        if (!tree_.memory || !source_.has_folder(memory_)) {
            if (!tree_.has(source_, vm_.cgroup)) return std::nullopt;
        }
        return std::move(vm_);
    }

private:
    static std::string folder_in(const std::optional<Hierarchy>& hierarchy, const CgroupPath& path) {
        return hierarchy && hierarchy->top.holds(path) ? hierarchy->folder_of(path) : "";
    }

    std::optional<File> file(const std::string& folder, std::string_view name,
                             std::string_view rest = {}) const {
        if (folder.empty()) return std::nullopt;
        return source_.read((folder + '/').append(name).append(rest));
    }

    static bool on_v2(const std::optional<Hierarchy>& hierarchy) { return hierarchy && hierarchy->is_v2(); }

    void read_charge() {
        const bool v2 = on_v2(tree_.memory);
        const auto usage = file(memory_, v2 ? "memory.current" : "memory.usage_in_bytes");
        if (!usage) return;
        vm_.charged = Bytes{parse_unsigned(usage->value(), usage->place())};
        const auto stat = file(memory_, "memory.stat");
        if (!stat) return;
        vm_.reclaimable = parse_reclaimable(*stat, v2);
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
                if (const auto pids = file(*folder, name); pids && find_qemu(*pids)) return;
            }
        }
    }

    bool find_qemu(const File& pids) {
        for (const pid_t pid : parse_pids(pids)) {
            const Task process(source_, pid);
            const auto line = process.read(
                "cmdline", [](const File& whole) { return parse_qemu_command(whole.text).text(); });
            QemuCommand command = parse_qemu_command(line ? line->text : "");
            if (!command.memory) {
                process.forget();
                continue;
            }
            if (!command.name.empty()) vm_.name = std::move(command.name);
            vm_.guest_memory = command.memory;
            vm_.vcpu_count = command.vcpus;
            if (const auto facts = process.facts()) vm_.hugepages = facts->hugepages;
            process_ = process;
            return true;
        }
        return false;
    }

    void read_nodes() {
        const auto stat = file(memory_, "memory.numa_stat");
        if (!stat) return;
        const auto add = [&](const char* line, std::uint64_t unit) {
            for (const auto& [node, count] : find_node_counters(*stat, line)) {
                if (count != 0) vm_.memory_by_node[node] += Bytes{unit} * count;
            }
        };
        if (on_v2(tree_.memory)) {
            for (const char* line : {"anon", "shmem"}) add(line, 1);
        } else {
            for (const char* line : {"hierarchical_anon", "hierarchical_unevictable"}) add(line, 4096);
        }
    }

    static void read_thread(const Task& thread, const std::optional<TaskFacts>& facts, Vcpu& vcpu) {
        if (facts && facts->cpus) vcpu.cpus = *facts->cpus;
        if (const auto times = thread.read("schedstat", [](const File& whole) { return whole.text; });
            times && !times->text.empty()) {
            auto rest = times->value();
            take_word(rest);
            vcpu.waited = microseconds(parse_unsigned(take_word(rest), times->place()) / 1000);
        }
    }

    void read_vcpu_group(const std::string& below, Vcpu& vcpu) {
        const std::string prefix =
            below + (tree_.cpuset && tree_.cpuset->mount.has_option("noprefix") ? "/" : "/cpuset.");
        if (const auto asked = file(cpuset_, prefix, "cpus")) vcpu.asked = kernel_list<CpuSet>(*asked);
        if (const auto mems = vm_.vcpus.size() == 1 ? file(cpuset_, prefix, "mems") : std::nullopt)
            vm_.bound_nodes = kernel_list<NodeSet>(*mems);
        if (const auto stat = file(cpu_, below, "/cpu.stat")) {
            const bool v2 = on_v2(tree_.cpu);
            if (const auto time = find_counter(*stat, v2 ? "throttled_usec" : "throttled_time"))
                vcpu.throttled = microseconds(*time / (v2 ? 1 : 1000));
        }
        auto members = file(cpuset_, below, on_v2(tree_.cpuset) ? "/cgroup.threads" : "/tasks");
        if (!members) members = file(cpu_, below, on_v2(tree_.cpu) ? "/cgroup.threads" : "/tasks");
        if (const auto ids = members ? parse_pids(*members) : std::vector<pid_t>{};
            process_ && !ids.empty()) {
            const Task thread = process_->thread(ids.front());
            read_thread(thread, thread.facts(), vcpu);
        }
        if (const auto pressure = vcpu.waited ? std::nullopt : file(cpu_, below, "/cpu.pressure")) {
            auto line = pressure->value().substr(0, pressure->text.find('\n'));
            vcpu.waited = microseconds(parse_unsigned(line.substr(line.rfind('=') + 1), pressure->place()));
        }
        if (!vcpu.cpus.empty()) return;
        const auto effective =
            Controller(source_, tree_.cpuset, CgroupPath::from_name(vm_.cgroup.text() + '/' + below, {}))
                .effective_cpus();
        vcpu.cpus = effective ? effective->value : vcpu.asked;
    }

    void read_vcpus() {
        for (const std::string* folder : {&cpuset_, &cpu_}) {
            for (const std::string level : {"libvirt/", ""}) {
                if (folder->empty() || !vm_.vcpus.empty()) continue;
                for (const auto& name : source_.list(*folder + '/' + level, Entries::folders)) {
                    if (const auto index = number_after("vcpu", name))
                        read_vcpu_group(level + name, vm_.vcpus.emplace_back(Vcpu{*index}));
                }
            }
        }
        // Without the cpu controllers libvirt makes no group for a vCPU, but QEMU names its thread.
        for (const pid_t id : process_&& vm_.vcpus.empty() ? process_->threads() : std::vector<pid_t>{}) {
            const Task thread = process_->thread(id);
            const auto facts = thread.facts();
            if (const auto index = facts ? number_after("CPU ", facts->name) : std::nullopt)
                read_thread(thread, facts, vm_.vcpus.emplace_back(Vcpu{*index}));
        }
        std::ranges::sort(vm_.vcpus, {}, &Vcpu::index);
    }

    const FileSource& source_;
    const CgroupTree& tree_;
    // The VM's folder for each controller. Empty where that is not mounted.
    std::string memory_;
    std::string cpuset_;
    std::string cpu_;
    std::optional<Task> process_;
    Vm vm_;
};

}  // namespace

std::vector<Vm> read_vms(const FileSource& source, const CgroupTree& tree, const CgroupPath& top,
                         VmDetail detail) {
    std::vector<Vm> vms;
    for (const auto& path : find_vm_groups(source, tree, top)) {
        // A group that is being set up or torn down can change more than once.
        for (int attempt = 0; attempt < 3; ++attempt) {
            try {
                if (auto vm = VmReader(source, tree, path).read(detail)) vms.push_back(std::move(*vm));
                break;
            } catch (const Changed&) {
                continue;
            }
        }
    }
    return vms;
}

}  // namespace sliceprobe

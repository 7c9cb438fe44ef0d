#include <charconv>

#include "base/id_list.hpp"
#include "parsers/cgroup/controllers.hpp"
#include "parsers/cgroup/values.hpp"
#include "parsers/libvirt/vm_files.hpp"

namespace sliceprobe {
namespace {

using std::chrono::microseconds;

std::optional<unsigned> number_after(std::string_view prefix, std::string_view text) {
    unsigned number = 0;
    if (!text.starts_with(prefix) ||
        std::from_chars(text.begin() + prefix.size(), text.end(), number).ec != std::errc{})
        return std::nullopt;
    return number;
}

void read_thread(const Task& thread, const std::optional<TaskFacts>& facts, Vcpu& vcpu, Affinity& affinity) {
    if (facts && facts->cpus) affinity.cpus = *facts->cpus;
    const auto times = thread.read("schedstat", Task::whole);
    if (!times || times->text.empty()) return;
    auto rest = times->value();
    take_word(rest);
    vcpu.waited = microseconds(parse_unsigned(take_word(rest), times->place()) / 1000);
}

void add_vcpu(Vcpu vcpu, Affinity affinity, Vm& vm) {
    vcpu.affinity = std::ranges::find(vm.affinities, affinity) - vm.affinities.begin();
    if (vcpu.affinity == vm.affinities.size()) vm.affinities.push_back(std::move(affinity));
    vm.vcpus.push_back(vcpu);
}

std::optional<microseconds> read_throttled(VmFiles& files, std::string_view group) {
    const auto time = find_counter(files.read(files.cpu, group, "cpu.stat").value_or(File{}),
                                   files.cpu.is_v2 ? "throttled_usec" : "throttled_time");
    return time ? std::optional(microseconds(*time / (files.cpu.is_v2 ? 1 : 1000))) : std::nullopt;
}

CpuSet cpus_asked_for(VmFiles& files, const std::string& group) {
    return kernel_list<CpuSet>(files.read_cpuset(group, "cpus").value_or(File{}));
}

void read_vcpu_group(VmFiles& files, const std::string& group, Vcpu vcpu, Vm& vm) {
    Affinity affinity{.asked = cpus_asked_for(files, group)};
    if (const auto own = read_throttled(files, group))
        vcpu.throttled = vcpu.throttled.value_or(microseconds{}) + *own;
    auto members = files.read(files.cpuset, group, files.cpuset.is_v2 ? "cgroup.threads" : "tasks");
    if (!members) members = files.read(files.cpu, group, files.cpu.is_v2 ? "cgroup.threads" : "tasks");
    if (const auto ids = parse_pids(members.value_or(File{})); files.qemu && !ids.empty()) {
        const Task thread = files.qemu->thread(ids.front());
        read_thread(thread, thread.facts(), vcpu, affinity);
    }
    if (const auto pressure = vcpu.waited ? std::nullopt : files.read(files.cpu, group, "cpu.pressure")) {
        const auto line = pressure->value().substr(0, pressure->text.find('\n'));
        vcpu.waited = microseconds(parse_unsigned(line.substr(line.rfind('=') + 1), pressure->place()));
    }
    if (affinity.cpus.empty() && !files.is_denied) {
        const auto path = CgroupPath::from_name(files.cgroup.text() + '/' + group, {});
        const auto effective = Controller(files.source, files.tree.cpuset, path).effective_cpus();
        affinity.cpus = effective ? effective->value : affinity.asked;
    }
    add_vcpu(vcpu, std::move(affinity), vm);
}

// Without the cpu controllers libvirt makes no group for a vCPU, but QEMU names its thread.
void read_vcpu_threads(const Task& qemu, Vm& vm) {
    for (const pid_t id : qemu.threads()) {
        const Task thread = qemu.thread(id);
        const auto facts = thread.facts();
        const auto index = facts ? number_after("CPU ", facts->name) : std::nullopt;
        if (!index) continue;
        Vcpu vcpu{*index};
        Affinity affinity;
        read_thread(thread, facts, vcpu, affinity);
        add_vcpu(vcpu, std::move(affinity), vm);
    }
}

}  // namespace

void read_vcpus(VmFiles& files, Vm& vm) {
    // A quota for the whole VM stops all its vCPUs. It is on the group `libvirt`, and before 7.1 on the
    // scope.
    auto throttled = read_throttled(files, "libvirt/");
    if (!throttled) throttled = read_throttled(files, "");
    for (const auto* folder : {&files.cpuset, &files.cpu}) {
        for (const std::string level : {"libvirt/", ""}) {
            if (folder->path.empty() || !vm.vcpus.empty()) continue;
            for (const auto& name : folders_in_sight(files.source, folder->path + '/' + level)) {
                const std::string group = level + name + '/';
                if (const auto index = number_after("vcpu", name))
                    read_vcpu_group(files, group, {.index = *index, .throttled = throttled}, vm);
                if (name != "emulator" && !name.starts_with("iothread")) continue;
                if (auto cpus = cpus_asked_for(files, group); !cpus.empty())
                    vm.helper_pins[name] = std::move(cpus);
            }
        }
    }
    if (files.qemu && vm.vcpus.empty()) read_vcpu_threads(*files.qemu, vm);
    std::ranges::sort(vm.vcpus, {}, &Vcpu::index);
}

}  // namespace sliceprobe

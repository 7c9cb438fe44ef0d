#include "slicectl/change/kernel_files.hpp"

#include <fmt/format.h>

#include "base/id_list.hpp"
#include "parsers/cgroup/controllers.hpp"
#include "parsers/kernel/host_work.hpp"
#include "parsers/kernel/process.hpp"

namespace sliceprobe {
namespace {

void read_slices(const FileSource& source, const State& listed, State& now) {
    const CgroupTree tree = read_cgroup_tree(source);
    for (const auto& entry : listed.slices) {
        const CgroupPath path = CgroupPath().child(entry.first);
        const Controller cpuset(source, tree.cpuset, path);
        // systemd's own scope can be neither started nor stopped.
        now.slices[entry.first] = {entry.first == "init.scope" || tree.has(source, path), cpuset.own_cpus(),
                                   cpuset.own_mems(), Controller(source, tree.memory, path).own_memory_max()};
    }
}

}  // namespace

std::string slice_file(const std::string& slice, std::string_view name) {
    return fmt::format("{}{}/{}", cgroup_root, slice, name);
}

std::string cgroup_file(const CgroupPath& cgroup, std::string_view name) {
    return cgroup.is_root() ? fmt::format("{}{}", cgroup_root, name)
                            : slice_file(cgroup.text().substr(1), name);
}

std::string pool_file(const Machine& machine, const PoolId& pool) {
    const auto folder = machine.source().has_folder("/sys/devices/system/node")
                            ? fmt::format("/sys/devices/system/node/node{}", pool.node)
                            : "/sys/kernel/mm";
    return fmt::format("{}/hugepages/hugepages-{}kB/nr_hugepages", folder, pool.page_size.kib());
}

std::string interrupt_file(unsigned number) {
    return fmt::format("/proc/irq/{}/smp_affinity_list", number);
}

std::string mask_file(Mask mask) {
    return mask == Mask::workqueues ? workqueue_mask_file : "/proc/irq/default_smp_affinity";
}

std::string name_of_interrupt(const Machine& machine, unsigned number) {
    return machine.knob(fmt::format("/sys/kernel/irq/{}/actions", number)).value_or("");
}

bool is_empty_slice(const Machine& machine, const std::string& slice) {
    return machine.knob(slice_file(slice, "cgroup.events")).value_or("").starts_with("populated 0");
}

std::map<KernelThread, CpuSet> movable_kernel_threads(const Machine& machine) {
    std::map<KernelThread, CpuSet> threads;
    for (const pid_t pid : list_processes(machine.source())) {
        const Task task(machine.source(), pid);
        const auto status = task.status();
        const auto facts =
            status && status->kernel_thread && !status->immovable ? task.facts() : std::nullopt;
        if (facts && facts->cpus) threads[{pid, facts->name}] = *facts->cpus;
    }
    return threads;
}

State read_state(const Machine& machine, const State& listed) {
    State now;
    for (const auto& entry : with_folders(listed).folders)
        now.folders[entry.first] = machine.source().has_folder(entry.first);
    for (const auto& entry : listed.files) now.files[entry.first] = machine.file(entry.first);
    for (const auto& entry : listed.modes) {
        if (const auto mode = machine.mode(entry.first)) now.modes[entry.first] = *mode;
    }
    if (!listed.slices.empty()) machine.source().settle([&] { read_slices(machine.source(), listed, now); });
    for (const auto& entry : listed.pools) {
        const std::string path = pool_file(machine, entry.first);
        now.pools[entry.first] = parse_unsigned(machine.knob(path).value_or("0"), {path});
    }
    for (const auto& entry : listed.interrupts) {
        const std::string path = interrupt_file(entry.first);
        if (const auto list = machine.knob(path))
            now.interrupts[entry.first] = kernel_list<CpuSet>({path, *list});
    }
    for (const auto& entry : listed.masks) {
        const std::string path = mask_file(entry.first);
        if (const auto mask = machine.knob(path)) now.masks[entry.first] = kernel_mask({path, *mask});
    }
    if (!listed.kernel_threads.empty())
        now.kernel_threads =
            restricted({.kernel_threads = movable_kernel_threads(machine)}, listed).kernel_threads;
    return now;
}

}  // namespace sliceprobe

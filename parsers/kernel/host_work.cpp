#include "parsers/kernel/host_work.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <charconv>

#include "base/id_list.hpp"
#include "parsers/cgroup/controllers.hpp"
#include "parsers/kernel/process.hpp"
#include "parsers/libvirt/names.hpp"

namespace sliceprobe {
namespace {

constexpr const char* interrupts_file = "/proc/interrupts";
constexpr std::size_t interrupts_limit = 4096 * mebibyte;  // Each line has eleven bytes for each CPU.

// A line is "125: COUNT... CHIP LINE-TYPE NAME". None for an interrupt that has never fired.
std::optional<Interrupt> parse_interrupt(std::string_view line) {
    const auto number = trim(take_until(line, ':'));
    if (!is_digits(number)) return std::nullopt;
    const std::string_view rest = line;
    line.remove_prefix(std::min(line.find_first_not_of(" 0123456789"), line.size()));
    const auto counts = rest.substr(0, rest.rfind(' ', rest.size() - line.size()));
    if (counts.find_first_not_of(" 0") == std::string_view::npos) return std::nullopt;
    const auto chip = take_word(line);
    line = trim(line);
    const auto gap = line.rfind("  ");
    const auto name = gap != std::string_view::npos ? line.substr(gap + 2) : line.substr(line.rfind(' ') + 1);
    return Interrupt{static_cast<unsigned>(parse_unsigned(number, {interrupts_file}, UINT32_MAX)),
                     std::string(name.empty() ? chip : name)};
}

class ThreadScan {
public:
    ThreadScan(const FileSource& source, const CgroupTree& tree, const CpuSet& online, Surroundings& around)
        : source_(source), tree_(tree), online_(online), around_(around) {}

    void scan(pid_t pid) {
        const Task process(source_, pid);
        const Task first = process.thread(pid);
        auto status = first.status();
        if (!status) status = process.status();
        bool matters = false;
        if (status && !status->kernel_thread && !status->ended) {
            auto groups = first.cgroups();
            if (groups.empty()) groups = process.cgroups();
            if (std::ranges::none_of(
                    groups, [](const Membership& m) { return vm_holding(m.path.text()).has_value(); }))
                matters = scan_threads(process, pid, groups);
        }
        if (status && status->kernel_thread && !status->immovable)
            matters = note_if_timer_of_a_vm(first, pid);
        if (!matters) first.forget();
    }

private:
    // The kernel names that thread after the process id of the QEMU that it serves.
    bool note_if_timer_of_a_vm(const Task& thread, pid_t pid) {
        constexpr std::string_view start = "kvm-pit/";
        const std::string name = thread.facts().value_or(TaskFacts{}).name;
        if (!name.starts_with(start)) return false;
        const auto groups = thread.cgroups();
        return !groups.empty() && groups.back().path.is_root() &&
               note_if_stray({name, pid}, std::string_view(name).substr(start.size()));
    }

    // libvirt moves only the worker's parent into the VM's cgroup. In `stat`, its id follows the name and the
    // state.
    bool note_if_worker_of_a_vm(const Task& thread, StrayHelper worker) {
        const File stat = thread.read("stat", Task::whole).value_or(File{});
        auto fields = std::string_view(stat.text).substr(stat.text.rfind(')') + 1);
        take_word(fields);
        return note_if_stray(std::move(worker), take_word(fields));
    }

    bool note_if_stray(StrayHelper helper, std::string_view master_id) {
        pid_t id = 0;
        if (std::from_chars(master_id.begin(), master_id.end(), id).ec != std::errc{}) return false;
        const Task master(source_, id);
        const auto groups = master.cgroups();
        const bool on_v2 = groups.size() == 1 && groups.front().controllers.empty();
        const auto vm = on_v2 ? vm_holding(groups.front().path.text()) : std::nullopt;
        if (!vm) {
            master.forget("/cgroup");
            return false;
        }
        helper.home = groups.front().path;
        helper.vm = *vm;
        around_.stray_helpers.push_back(std::move(helper));
        return true;
    }

    bool scan_threads(const Task& process, pid_t pid, const std::vector<Membership>& groups) {
        CgroupPath cgroup;
        for (const auto& group : groups) {
            if (group.path.depth() > cgroup.depth()) cgroup = group.path;
        }
        bool any = false;
        for (const pid_t id : process.threads()) {
            const Task thread = process.thread(id);
            const TaskFacts facts = thread.facts().value_or(TaskFacts{});
            const bool is_vcpu = facts.name.starts_with("CPU ") &&
                                 (facts.name.ends_with("/KVM") || facts.name.ends_with("/TCG"));
            const bool pinned = facts.cpus && !is_vcpu && is_narrowed(*facts.cpus & online_, cgroup);
            if (is_vcpu && std::ranges::count(around_.bare_qemus, cgroup) == 0)
                around_.bare_qemus.push_back(cgroup);
            if (pinned) around_.threads.push_back({facts.name, id, cgroup, *facts.cpus & online_});
            if (!pinned && !is_vcpu && id != pid) thread.forget();
            const bool holds_pages = id == pid && facts.hugepages > Bytes{} && !cgroup.is_root();
            if (holds_pages) around_.page_holders.push_back({facts.name, cgroup, facts.hugepages});
            const bool strays = id == pid && facts.name == "virtiofsd" &&
                                note_if_worker_of_a_vm(thread, {facts.name, pid, cgroup});
            any = any || pinned || is_vcpu || holds_pages || strays;
        }
        return any;
    }

    // Under isolcpus= every process starts without those CPUs.
    bool is_narrowed(const CpuSet& cpus, const CgroupPath& cgroup) {
        const CgroupPath top = cgroup.ancestor(1);
        auto [known, is_new] = slice_cpus_.try_emplace(top.text(), online_);
        if (is_new && tree_.cpuset && tree_.cpuset->top.is_root()) {
            if (const auto effective = Controller(source_, tree_.cpuset, top).effective_cpus())
                known->second = effective->value & online_;
        }
        return !(known->second - cpus).empty() && cpus != known->second - around_.isolated;
    }

    const FileSource& source_;
    const CgroupTree& tree_;
    const CpuSet& online_;
    Surroundings& around_;
    std::map<std::string, CpuSet> slice_cpus_;
};

}  // namespace

std::vector<Interrupt> read_interrupts(const FileSource& source) {
    const auto condense = [](std::string_view line) {
        const auto interrupt = parse_interrupt(line);
        return interrupt ? fmt::format("{}: 1 chip  {}\n", interrupt->number, interrupt->name) : "";
    };
    const File table = source.read_condensed(interrupts_file, interrupts_limit, condense).value_or(File{});
    std::vector<Interrupt> interrupts;
    for (std::string_view rest = table.text; !rest.empty();) {
        if (auto interrupt = parse_interrupt(take_until(rest, '\n')))
            interrupts.push_back(std::move(*interrupt));
    }
    for (auto& interrupt : interrupts) {
        const auto list = [&](const char* name) {
            return kernel_list<CpuSet>(
                source.read(fmt::format("/proc/irq/{}/{}", interrupt.number, name)).value_or(File{}));
        };
        // After a write to `smp_affinity_list`, the effective list is stale until the interrupt next fires.
        const CpuSet wanted = list("smp_affinity_list");
        const CpuSet effective = list("effective_affinity_list");
        interrupt.cpus = wanted.empty() || !(effective & wanted).empty() ? effective : wanted;
    }
    return interrupts;
}

void read_host_threads(const FileSource& source, const CgroupTree& tree, const CpuSet& online,
                       const std::vector<Vm>& vms, Surroundings& around) {
    ThreadScan scan(source, tree, online, around);
    std::set<pid_t> passed_over;
    if (source.can_change() && source.has_folder("/proc/self/task")) passed_over.insert(::getpid());
    for (const auto& vm : vms) {
        if (is_folder_of_vm(vm.cgroup.parts().back())) passed_over.insert(vm.pid);
    }
    for (const pid_t pid : list_processes(source)) {
        if (!passed_over.contains(pid)) scan.scan(pid);
    }
    source.forget("/proc/self/task");
    around.processes_hidden = source.is_live() && !Task(source, 1).status();
}

}  // namespace sliceprobe

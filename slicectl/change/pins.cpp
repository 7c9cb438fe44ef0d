#include "slicectl/change/pins.hpp"

#include <fmt/format.h>
#include <cstring>

#include "base/id_list.hpp"
#include "model/phrases.hpp"
#include "parsers/kernel/process.hpp"
#include "slicectl/change/kernel_files.hpp"

namespace sliceprobe {
namespace {

struct SeenThread {
    ThreadId id;
    std::string name;
    CgroupPath cgroup;
    CpuSet cpuset;
    CpuSet cpus;  ///< Those of its cpuset that it may run on.

    /// What it gets by asking for `pin`. It has the whole cpuset where none of that fits.
    CpuSet under(const CpuSet& pin) const { return (pin & cpuset).empty() ? cpuset : pin & cpuset; }
};

class ThreadViewer {
public:
    explicit ThreadViewer(const Machine& machine) : machine_(machine) {}

    /// None for a thread that has ended, that the kernel places, or whose cgroup is the root, which never
    /// changes.
    std::optional<SeenThread> look_at(int process, int id) {
        const Task thread = Task(machine_.source(), process).thread(id);
        const auto status = thread.status();
        if (!status || status->kernel_thread || status->immovable || status->ended) return std::nullopt;
        const auto facts = thread.facts();
        const auto groups = thread.cgroups();
        const auto group = std::ranges::find(groups, "", &Membership::controllers);
        if (!facts || !facts->cpus || group == groups.end() || group->path.is_root()) return std::nullopt;
        const CpuSet& cpuset = cpuset_of(group->path);
        return SeenThread{
            {process, id, status->id.started}, facts->name, group->path, cpuset, *facts->cpus & cpuset};
    }

private:
    // A cgroup without the controller has the CPUs of its parent.
    const CpuSet& cpuset_of(const CgroupPath& cgroup) {
        const auto [known, is_new] = cpusets_.try_emplace(cgroup.text());
        for (std::size_t levels = is_new ? cgroup.depth() + 1 : 0; levels != 0; --levels) {
            const std::string path = cgroup_file(cgroup.ancestor(levels - 1), "cpuset.cpus.effective");
            if (const auto list = machine_.knob(path))
                return known->second = kernel_list<CpuSet>({path, *list});
        }
        return known->second;
    }

    const Machine& machine_;
    std::map<std::string, CpuSet> cpusets_;
};

std::optional<CpuSet> pin_of(const SeenThread& thread, const Journal& journal,
                             const std::vector<CpuDemand>& demands) {
    const bool has_all = thread.cpus == thread.cpuset;
    // A noted pin stands if the thread still follows it, or if a run was killed before it could restore it.
    if (const auto noted = journal.pins.find(thread.id);
        noted != journal.pins.end() &&
        (thread.cpus == thread.under(noted->second) || (journal.unfinished && has_all)))
        return noted->second;
    // Open vSwitch pins each polling thread to one CPU, which may be all that its slice has.
    if (thread.name.starts_with("pmd-c") && thread.cpus.size() == 1) return thread.cpus;
    const CpuDemand* demand = configured_affinity(service_holding(thread.cgroup), demands);
    if (demand != nullptr && thread.cpus == (demand->cpus & thread.cpuset)) return demand->cpus;
    return has_all ? std::nullopt : std::optional(thread.cpus);
}

// Such a kernel knows what each thread asked for, which we could only guess.
bool kernel_keeps_pins(const Machine& machine) {
    const std::string release = machine.knob("/proc/sys/kernel/osrelease").value_or("");
    return ::strverscmp(release.c_str(), "6.2") >= 0;
}

}  // namespace

Pins read_pins(const Machine& machine, const Journal& journal, const std::vector<CpuDemand>& demands) {
    Pins pins;
    if (kernel_keeps_pins(machine)) return pins;
    ThreadViewer viewer(machine);
    for (const pid_t process : list_processes(machine.source())) {
        for (const pid_t id : Task(machine.source(), process).threads()) {
            const auto thread = viewer.look_at(process, id);
            if (auto pin = thread ? pin_of(*thread, journal, demands) : std::nullopt)
                pins[thread->id] = std::move(*pin);
        }
    }
    return pins;
}

void restore_pins(const Pins& pins, Machine& machine) {
    ThreadViewer viewer(machine);
    std::vector<std::string> refused;
    for (const auto& [id, pin] : pins) {
        const auto thread = viewer.look_at(id.process, id.thread);
        if (!thread || thread->id != id || thread->cpus != thread->cpuset ||
            thread->under(pin) == thread->cpus)
            continue;
        if (const int error = machine.set_affinity(id.thread, thread->under(pin));
            error != 0 && error != ESRCH)
            refused.push_back(fmt::format("cannot pin {} (thread {}) to CPU {} again: {}", thread->name,
                                          id.thread, thread->under(pin).ranges(), std::strerror(error)));
    }
    if (!refused.empty()) throw Error(first_few(refused, "; "));
}

}  // namespace sliceprobe

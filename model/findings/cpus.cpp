#include "base/quoting.hpp"
#include "model/facts/facts.hpp"
#include "model/findings/slice.hpp"
#include "model/phrases.hpp"

namespace sliceprobe::rules {

void shared_cpus(const Facts& facts, Found& found) {
    const CgroupPath& slice = facts.host.slice.path;
    std::vector<CgroupPath> warned;
    const auto check = [&](const Group& other) {
        const CpuSet shared = other.cpus & facts.capacity.allowed;
        if (shared.empty() || slice.holds(other.path) || (is_host_group(slice) && is_host_group(other.path)))
            return;
        if (facts.holds_vms(other) && !other.sets_cpuset()) return;
        if (other.path.text() == "/init.scope" ||
            std::ranges::any_of(warned, [&](const CgroupPath& p) { return p.holds(other.path); }))
            return;
        // A cpuset that has every CPU sets nothing. On v1 it cannot be empty, and on Linux 6.12 it cannot be
        // emptied while it has processes.
        const bool holds = other.sets_cpuset() && other.cpus != facts.host.topology.online;
        if (holds) warned.push_back(other.path);
        found.add(holds ? Severity::warning : Severity::note,
                  {.evidence = fmt::format("{} {} CPU {}", other.path.name(),
                                           holds ? "also holds" : "sets no cpuset, so it may run on",
                                           shared.ranges()),
                   .consequence = "Its processes take time from vCPUs that are pinned there.",
                   .choices = {"Give each of the two its own CPUs. 'slicectl plan' works out the lists.",
                               "If they are meant to share, accept this with --ignore shared-cpus."},
                   .subject = other.path.text()});
    };
    std::ranges::for_each(facts.around.neighbours, check);
    if (!slice.is_root()) std::ranges::for_each(facts.around.others, check);
}

void slice_stopped(const Facts& facts, Found& found) {
    for (const auto& group : facts.around.neighbours) {
        if (!group.stopped) continue;
        // Those that systemd ships start by themselves when they are needed.
        const bool starts_itself = is_host_group(group.path) || is_vm_group(group.path);
        found.add(starts_itself ? Severity::note : Severity::warning,
                  {.evidence = fmt::format("{} is configured with CPU {}, but is not running",
                                           group.path.name(), group.cpus.ranges()),
                   .consequence = "Nothing uses those CPUs until it starts.",
                   .remedy = "systemctl start " + shell_word(group.path.name()),
                   .subject = group.path.text()});
    }
}

void lost_cpus(const Facts& facts, Found& found) {
    const CpuSet lost = facts.lost_cpus();
    if (lost.empty() || facts.host.slice.path.is_root()) return;
    // With no other slice, the rest of the host runs in the root cgroup, which has them.
    found.add(facts.around.neighbours.empty() ? Severity::note : Severity::warning,
              {.evidence = fmt::format("CPU {} is online but in no slice", lost.ranges()),
               .consequence = std::string("No slice's processes can use it.") +
                              (facts.around.cpusets_on_v1
                                   ? " On cgroup v1 a CPU that was offline does not return by itself."
                                   : ""),
               .choices = {"Add it to the slice that it was meant for.",
                           "If it is kept idle on purpose, accept this with --ignore lost-cpus."}});
}

void unbalanced_cpus(const Facts& facts, Found& found) {
    const CpuSet unbalanced = facts.unbalanced_cpus();
    if (unbalanced.empty() || facts.capacity.allowed.size() == 1) return;
    const char* cause = facts.around.cpusets_on_v1 ? "only in cpusets with sched_load_balance off"
                                                   : "in an isolated partition";
    found.add({.evidence = fmt::format("allowed CPU {} is {}", unbalanced.ranges(),
                                       (unbalanced - facts.around.isolated).empty() ? "in isolcpus=" : cause),
               .consequence = "It counts in TOTALCPU, but the kernel does not balance unpinned VMs onto it.",
               .choices = {"If VMs that are not pinned run here, lift the isolation.",
                           "If every VM is pinned, accept this with --ignore unbalanced-cpus."}});
}

void invalid_partition(const Facts& facts, Found& found) {
    for (const Group* group : facts.around.all_groups()) {
        if (!group->partition || group->is_partition()) continue;
        found.add({.evidence = fmt::format("the partition of {} is '{}'", group->path.name(),
                                           group->partition->value),
                   .consequence = "It has no CPUs to itself, and takes none from other slices.",
                   .choices = {"Take its CPUs out of the cpusets beside it, and make it a partition again."},
                   .subject = group->path.text()});
    }
}

// Each slice is compared with the first owner of each CPU, so that many slices make few findings.
void slices_overlap(const Facts& facts, Found& found) {
    std::map<unsigned, const Group*> owners;
    for (const auto& group : facts.around.neighbours) {
        if (!group.sets_cpuset() || group.cpus == facts.host.topology.online) continue;
        std::map<std::string, CpuSet> by_owner;
        for (const unsigned cpu : whole_cores(facts.host.topology, group.cpus)) {
            const auto owner = owners.find(cpu);
            if (owner != owners.end() && !(is_host_group(group.path) && is_host_group(owner->second->path)))
                by_owner[owner->second->path.name()].insert(cpu);
        }
        const std::string name = group.path.name();
        for (const auto& [owner, cpus] : by_owner) {
            const CpuSet both = cpus & group.cpus;
            found.add({.evidence = both.empty() ? fmt::format("{} has CPU {}, and {} has its sibling", owner,
                                                              cpus.ranges(), name)
                                                : fmt::format("{} and {} both hold CPU {}", owner, name,
                                                              both.ranges()),
                       .consequence = "They share a core, so their processes take time from each other.",
                       .choices = {"Give each whole core to one of them.",
                                   "If they are meant to share, accept this with --ignore slices-overlap."},
                       .subject = fmt::format("{} {}", owner, name)});
        }
        for (const unsigned cpu : group.cpus) owners.emplace(cpu, &group);
    }
}

}  // namespace sliceprobe::rules

#include "base/quoting.hpp"
#include "model/findings/facts.hpp"
#include "model/findings/phrases.hpp"
#include "model/findings/slice.hpp"

namespace sliceprobe {
namespace {

void shared_cpus(const Facts& facts, Findings& found) {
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
        found.push_back(
            {.name = "shared-cpus",
             .severity = holds ? Severity::warning : Severity::note,
             .evidence =
                 fmt::format("{} {} CPU {}", other.path.name(),
                             holds ? "also holds" : "sets no cpuset, so it may run on", shared.ranges()),
             .consequence = "Its processes take time from vCPUs that are pinned there.",
             .choices = {"Give each of the two its own CPUs. 'slicectl plan' works out the lists.",
                         "If they are meant to share, accept this with --ignore shared-cpus."},
             .subject = other.path.text()});
    };
    std::ranges::for_each(facts.around.neighbours, check);
    if (!slice.is_root()) std::ranges::for_each(facts.around.others, check);
}

void slice_stopped(const Facts& facts, Findings& found) {
    for (const auto& group : facts.around.neighbours) {
        if (!group.stopped) continue;
        // Those that systemd ships start by themselves when they are needed.
        const bool starts_itself = is_host_group(group.path) || is_vm_group(group.path);
        found.push_back({.name = "slice-stopped",
                         .severity = starts_itself ? Severity::note : Severity::warning,
                         .evidence = fmt::format("{} is configured with CPU {}, but is not running",
                                                 group.path.name(), group.cpus.ranges()),
                         .consequence = "Nothing uses those CPUs until it starts.",
                         .remedy = "systemctl start " + shell_word(group.path.name()),
                         .subject = group.path.text()});
    }
}

void lost_cpus(const Facts& facts, Findings& found) {
    const CpuSet lost = facts.lost_cpus();
    if (lost.empty() || facts.host.slice.path.is_root()) return;
    // With no other slice, the rest of the host runs in the root cgroup, which has them.
    found.push_back({.name = "lost-cpus",
                     .severity = facts.around.neighbours.empty() ? Severity::note : Severity::warning,
                     .evidence = fmt::format("CPU {} is online but in no slice", lost.ranges()),
                     .consequence = std::string("No slice's processes can use it.") +
                                    (facts.around.cpusets_on_v1
                                         ? " On cgroup v1 a CPU that was offline does not return by itself."
                                         : ""),
                     .choices = {"Add it to the slice that it was meant for.",
                                 "If it is kept idle on purpose, accept this with --ignore lost-cpus."}});
}

void unbalanced_cpus(const Facts& facts, Findings& found) {
    const CpuSet unbalanced = facts.unbalanced_cpus();
    if (unbalanced.empty() || facts.capacity.allowed.size() == 1) return;
    const char* cause = facts.around.cpusets_on_v1 ? "only in cpusets with sched_load_balance off"
                                                   : "in an isolated partition";
    found.push_back(
        {.name = "unbalanced-cpus",
         .evidence = fmt::format("allowed CPU {} is {}", unbalanced.ranges(),
                                 (unbalanced - facts.around.isolated).empty() ? "in isolcpus=" : cause),
         .consequence = "It counts in TOTALCPU, but the kernel does not balance unpinned VMs onto it.",
         .choices = {"If VMs that are not pinned run here, lift the isolation.",
                     "If every VM is pinned, accept this with --ignore unbalanced-cpus."}});
}

void invalid_partition(const Facts& facts, Findings& found) {
    for (const auto* groups : {&facts.around.lineage, &facts.around.neighbours, &facts.around.others}) {
        for (const auto& group : *groups) {
            if (!group.partition || group.is_partition()) continue;
            found.push_back(
                {.name = "invalid-partition",
                 .evidence =
                     fmt::format("the partition of {} is '{}'", group.path.name(), group.partition->value),
                 .consequence = "It has no CPUs to itself, and takes none from other slices.",
                 .choices = {"Take its CPUs out of the cpusets beside it, and make it a partition again."},
                 .subject = group.path.text()});
        }
    }
}

// Each slice is held against the first owner of each CPU, so that many slices make few findings.
void faults_between_slices(const Facts& facts, Findings& found) {
    std::map<unsigned, const Group*> owners;
    for (const auto& group : facts.around.neighbours) {
        if (!group.sets_cpuset() || group.cpus == facts.host.topology.online) continue;
        std::map<std::string, CpuSet> shared;
        std::map<std::string, CpuSet> siblings;
        for (const unsigned cpu : whole_cores(facts.host.topology, group.cpus)) {
            const auto owner = owners.find(cpu);
            if (owner == owners.end() || (is_host_group(group.path) && is_host_group(owner->second->path)))
                continue;
            (group.cpus.contains(cpu) ? shared : siblings)[owner->second->path.name()].insert(cpu);
        }
        const std::string name = group.path.name();
        for (const auto& [other, cpus] : shared) {
            found.push_back(
                {.name = "slices-overlap",
                 .evidence = fmt::format("{} and {} both hold CPU {}", other, name, cpus.ranges()),
                 .consequence = "Their processes take time from each other.",
                 .choices = {"Take the CPUs from one of them.",
                             "If they are meant to share, accept this with --ignore slices-overlap."},
                 .subject = fmt::format("{} {}", other, name)});
        }
        for (const auto& [other, cpus] : siblings) {
            found.push_back(
                {.name = "slices-split-core",
                 .evidence = fmt::format("{} has CPU {}, and {} has its sibling", other, cpus.ranges(), name),
                 .consequence = "They share that core's caches and execution units.",
                 .choices = {"Give the whole core to one of them."},
                 .subject = fmt::format("{} {}", other, name)});
        }
        for (const unsigned cpu : group.cpus) owners.emplace(cpu, &group);
    }
}

}  // namespace

void cpu_findings(const Facts& facts, Findings& found) {
    for (const auto rule :
         {shared_cpus, slice_stopped, lost_cpus, unbalanced_cpus, invalid_partition, faults_between_slices})
        rule(facts, found);
}

}  // namespace sliceprobe

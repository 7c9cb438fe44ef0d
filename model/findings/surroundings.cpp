#include "model/findings/surroundings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "model/findings/slice.hpp"

namespace sliceprobe {
namespace {

struct Facts {
    const Host& host;
    const Capacity& capacity;
    const Surroundings& around;

    Remedy allow(const CpuSet& cpus) const { return remedy_to_allow(cpus, host.slice, capacity); }
};

void shared_cpus(const Facts& facts, Findings& found) {
    const CpuSet& allowed = facts.capacity.allowed;
    for (const auto& other : facts.around.neighbours) {
        const CpuSet shared = other.cpus & allowed;
        if (shared.empty()) continue;
        const CpuSet spare = other.cpus - allowed;
        found.push_back(
            {"shared-cpus", other.sets_cpuset ? Severity::warning : Severity::note,
             fmt::format("{} {} CPU {}", other.path.name(),
                         other.sets_cpuset ? "also holds" : "sets no cpuset, so it may run on",
                         shared.ranges()),
             "Its processes take time from vCPUs that are pinned there.",
             spare.empty() ? facts.allow(allowed - shared) : set_to(other.cpus_knob, spare.ranges())});
    }
}

void lost_cpus(const Facts& facts, Findings& found) {
    CpuSet lost = facts.capacity.ignored;
    for (const auto* groups : {&facts.around.lineage, &facts.around.neighbours}) {
        for (const auto& group : *groups) {
            if (group.path != facts.host.slice.path) lost = lost - group.cpus;
        }
    }
    if (lost.empty() || facts.host.slice.path.is_root()) return;
    found.push_back(
        {"lost-cpus", Severity::warning, fmt::format("CPU {} is online but in no slice", lost.ranges()),
         "No slice's processes can use it. On cgroup v1 a CPU that was offline does not return by "
         "itself. The remedy gives it to the VMs.",
         facts.allow(facts.capacity.allowed | lost)});
}

void unbalanced_cpus(const Facts& facts, Findings& found) {
    const CpuSet unbalanced = facts.capacity.allowed & facts.around.isolated;
    if (unbalanced.empty()) return;
    found.push_back({"unbalanced-cpus", Severity::warning,
                     fmt::format("allowed CPU {} is in isolcpus=", unbalanced.ranges()),
                     "It counts in TOTALCPU, but the kernel does not balance unpinned VMs onto it.",
                     facts.allow(facts.capacity.allowed - unbalanced)});
}

void invalid_partition(const Facts& facts, Findings& found) {
    for (const auto* groups : {&facts.around.lineage, &facts.around.neighbours}) {
        for (const auto& group : *groups) {
            if (!group.invalid_partition) continue;
            found.push_back({"invalid-partition", Severity::warning,
                             fmt::format("the partition of {} is '{}'", group.path.name(),
                                         group.invalid_partition->value),
                             "It has no CPUs to itself, and takes none from other slices.",
                             set_to({.file = group.invalid_partition->file}, "member")});
        }
    }
}

// A limit covers all that lies below it, so the count stops at the slice's outermost limit.
void limits_overcommitted(const Facts& facts, Findings& found) {
    const Group* ours = nullptr;
    for (const auto& group : facts.around.lineage) {
        ours = &group;
        if (group.own_memory_limit) break;
    }
    if (ours == nullptr) return;

    Bytes sum;
    std::vector<std::string> terms;
    const auto count = [&](const std::string& name, std::optional<Bytes> size) {
        if (!size || *size == Bytes{}) return;
        sum += *size;
        terms.push_back(fmt::format("{} {}", name, human(*size)));
    };
    count(ours->path.name(), ours->own_memory_limit);
    for (const auto& other : facts.around.neighbours) {
        if (other.path.depth() <= ours->path.depth()) count(other.path.name(), other.own_memory_limit);
    }
    Bytes pools;
    for (const auto& node : facts.host.topology.nodes) pools += size_of(node.pools);
    count("hugepages", pools);

    const Bytes excess = sum - facts.host.topology.memory;
    if (excess == Bytes{}) return;
    const Bytes fitting = ours->own_memory_limit.value_or(Bytes{}) - excess;
    found.push_back({"limits-overcommitted", Severity::warning,
                     fmt::format("{} = {}, but the host has {}", fmt::join(terms, " + "), human(sum),
                                 human(facts.host.topology.memory)),
                     "The host can run out of memory, and kill a VM, while every slice is within its limit.",
                     fitting > Bytes{} ? set_to(ours->memory_knob, std::to_string(fitting.count)) : ""});
}

void oom_kills(const Facts& facts, Findings& found) {
    const auto& kills = facts.around.oom_kills;
    if (!kills || kills->value == 0) return;
    found.push_back(
        {"oom-kills", Severity::warning, fmt::format("oom_kill is {} in {}", kills->value, kills->file),
         "The kernel has killed processes of the slice for lack of memory. QEMU needs memory beyond "
         "its guest's, for which a percentage in RESERVED_MEM leaves room."});
}

}  // namespace

Findings surroundings_findings(const Host& host, const Capacity& capacity, const Surroundings& around) {
    constexpr std::array rules{shared_cpus,          lost_cpus, unbalanced_cpus, invalid_partition,
                               limits_overcommitted, oom_kills};
    Findings found;
    for (const auto rule : rules) rule({host, capacity, around}, found);
    return found;
}

}  // namespace sliceprobe

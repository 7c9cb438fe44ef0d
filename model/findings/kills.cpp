#include <ranges>

#include "model/facts/budget.hpp"
#include "model/findings/slice.hpp"
#include "model/phrases.hpp"

namespace sliceprobe {
namespace {

std::string cause_of(const OomKill& kill, const CgroupPath& slice) {
    if (!kill.at_limit)
        return kill.nodes.empty() ? "when the host was full"
                                  : fmt::format("when node {} was full", kill.nodes.ranges());
    if (kill.at_limit->holds(slice)) return "at the limit of " + kill.at_limit->name();
    return kill.vm.empty() ? "at the limit of " + kill.at_limit->name() : "at its own limit";
}

// The log has the latest kills, but a VM that has lost only a helper process still shows it in its cgroup.
std::string victims_in(const Facts& facts, const CgroupPath& slice) {
    std::vector<std::string> victims;
    for (const auto& kill : std::views::reverse(facts.around.kills)) {
        if (slice.holds(kill.victim))
            victims.push_back(
                fmt::format("{} {}", kill.vm.empty() ? kill.victim.text() : kill.vm, cause_of(kill, slice)));
    }
    for (const auto& vm : victims.empty() ? facts.around.vms : std::vector<Vm>{}) {
        if (vm.kills == 0 || !slice.holds(vm.cgroup)) continue;
        std::string where =
            vm.bound_nodes.empty() ? "" : ", which is bound to node " + vm.bound_nodes.ranges();
        if (vm.own_limit) where = ", whose own limit is " + human(*vm.own_limit);
        victims.push_back(fmt::format("a process of {}{}", vm.name, where));
    }
    return victims.empty() ? "" : "; the kernel killed " + first_few(victims, ", ", 4);
}

Finding kills_in(const CgroupPath& path, const OomCounters& counters, const char* at_limit) {
    Finding finding{
        .evidence = fmt::format("oom_kill is {} in {}", counters.kills.value, counters.kills.file),
        .consequence = at_limit,
        .subject = path.text()};
    if (counters.may_be_others) {
        finding.evidence += ", apart from those of other slices";
        finding.consequence =
            "cgroup v1 forgets a kill with the victim's group, so this may have been a VM. The kernel's log "
            "says whom it killed.";
        return finding;
    }
    if (counters.times_at_limit != 0) return finding;
    if (counters.times_at_limits_below != 0) {
        finding.evidence += ", and a limit below the slice was reached, but never its own";
        finding.consequence =
            "A VM or a service was killed at a limit of its own, such as libvirt's hard_limit.";
    } else {
        finding.evidence += ", and the slice has never reached its limit";
        finding.consequence =
            "The host or one of its nodes ran out of memory, or a limit above the slice was reached. The "
            "kernel's log says which.";
    }
    return finding;
}

}  // namespace

namespace rules {

void oom_kills(const Facts& facts, Found& found) {
    const auto& oom = facts.host.oom;
    if (!oom || oom->kills.value == 0) return;
    Finding finding = kills_in(
        facts.host.slice.path, *oom,
        is_for_vms(facts.host) ? "The slice has been at its limit. QEMU needs memory beyond its guest's, for "
                                 "which the offer leaves room and the hook checks."
                               : "The kernel has killed processes at the slice's limit.");
    finding.evidence += victims_in(facts, facts.host.slice.path);
    found.add(facts.host.kills_are_old ? Severity::note : Severity::warning, std::move(finding));
}

void oom_kills_elsewhere(const Facts& facts, Found& found) {
    for (const auto& other : facts.around.neighbours) {
        if (!other.oom || other.oom->kills.value == 0) continue;
        Finding finding =
            kills_in(other.path, *other.oom,
                     "The kernel has killed processes at that slice's limit, which may be too low.");
        finding.evidence += victims_in(facts, other.path);
        if (other.own_memory_limit && other.oom->times_at_limit != 0)
            finding.choices = ways_to_more_memory(facts, other);
        found.add(std::move(finding));
    }
}

}  // namespace rules
}  // namespace sliceprobe

#include "model/findings/budget.hpp"
#include "model/findings/phrases.hpp"
#include "model/findings/slice.hpp"

namespace sliceprobe {
namespace {

void limits_overcommitted(const Facts& facts, Findings& found) {
    const Topology& topology = facts.host.topology;
    const Bytes reserve = kernel_reserve(topology);
    const char* consequence =
        "The host can run out of memory, and kill a VM, while every slice is within its limit.";
    if (const Budget budget = budget_of(facts); budget.sum + reserve > topology.memory) {
        found.push_back({.name = "limits-overcommitted",
                         .evidence = fmt::format("{} = {}, but the host has {}, and its kernel needs {}",
                                                 first_few(budget.terms, " + "), human(budget.sum),
                                                 human(topology.memory), human(reserve)),
                         .consequence = consequence,
                         .choices = {"Lower a limit, or shrink the hugepage pools.",
                                     "Move VMs away first if they need what they have."}});
    }
    if (facts.around.available && *facts.around.available < reserve) {
        found.push_back(
            {.name = "limits-overcommitted",
             .evidence = fmt::format("the host has {} available, and its kernel needs {}",
                                     human(*facts.around.available), human(reserve)),
             .consequence = consequence,
             .choices = {"Find what holds the memory with systemd-cgtop -m, and give its slice a limit.",
                         "Move VMs away."},
             .subject = "available"});
    }
}

void no_room_for_qemu(const Facts& facts, Findings& found) {
    if (!facts.host.slice.memory_max || !is_for_vms(facts.host)) return;
    const Bytes limit = facts.host.slice.memory_max->value;
    const Bytes promised = promised_memory(facts);
    const Bytes held =
        facts.own_group() == nullptr ? Bytes{} : facts.own_group()->unreclaimable.value_or(Bytes{});
    const bool is_full = held + std::min(facts.policy.overhead.fixed(), Bytes{limit.count / 32}) > limit;
    if (promised <= limit && !is_full) return;
    found.push_back(
        {.name = "no-room-for-qemu",
         .evidence =
             promised > limit
                 ? fmt::format("the guests and QEMU's own memory come to {}, but the limit is {}",
                               human(promised), human(limit))
                 : fmt::format("the slice holds {} that the kernel cannot reclaim, and the limit is {}",
                               human(held), human(limit)),
         .consequence = "Once the guests touch all their memory, the kernel kills one of them.",
         .choices = {"Move a VM away, and set 'headroom = auto' so that the scheduler leaves room.",
                     "If memory is overcommitted on purpose, accept this with --ignore no-room-for-qemu."}});
}

void no_headroom(const Facts& facts, Findings& found) {
    if (facts.policy.headroom.is_set() || !facts.capacity.limit || !is_for_vms(facts.host)) return;
    found.push_back(
        {.name = "no-headroom",
         .severity = Severity::note,
         .evidence = "the whole limit is offered to guests",
         .consequence =
             "QEMU's own memory counts against the limit too, so a VM can be killed on a full host.",
         .choices = {"Put 'headroom = auto' in the settings."}});
}

void oom_kills(const Facts& facts, Findings& found) {
    const auto add = [&](std::string_view name, const Group& group, const char* at_limit) {
        if (!group.oom || group.oom->kills.value == 0) return;
        const bool own_limit = group.oom->times_at_limit != 0;
        found.push_back(
            {.name = name,
             .evidence = fmt::format("oom_kill is {} in {}{}", group.oom->kills.value, group.oom->kills.file,
                                     own_limit ? "" : ", and the slice has never reached its limit"),
             .consequence = own_limit ? at_limit
                                      : "The host or one of its nodes ran out of memory, or a limit above "
                                        "the slice was reached. The kernel's log says which.",
             .subject = group.path.text()});
    };
    if (const Group* own = facts.own_group()) {
        add("oom-kills", *own,
            is_for_vms(facts.host) ? "The kernel has killed processes at the slice's limit. QEMU needs "
                                     "memory beyond its guest's, for which 'headroom = auto' leaves room."
                                   : "The kernel has killed processes at the slice's limit.");
    }
    for (const auto& other : facts.around.neighbours)
        add("oom-kills-elsewhere", other,
            "The kernel has killed processes at that slice's limit, which may be too low.");
}

}  // namespace

void memory_findings(const Facts& facts, Findings& found) {
    for (const auto rule : {limits_overcommitted, no_room_for_qemu, no_headroom, oom_kills})
        rule(facts, found);
}

}  // namespace sliceprobe

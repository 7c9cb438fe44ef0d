#include "model/facts/facts.hpp"
#include "model/findings/oned.hpp"
#include "model/phrases.hpp"

namespace sliceprobe::rules {

void hook_not_in_force(const Facts& facts, Found& found) {
    const Hook& hook = facts.host.hook;
    const char* consequence = "A VM that does not fit is started, and the kernel may then kill another.";
    if (hook.state == Hook::State::waiting) {
        found.add({fmt::format("{} has not looked for hooks since ours was installed", hook.daemon),
                   consequence, fmt::format("systemctl reload {} && rm -f {}", hook.daemon, Hook::note)});
    }
    if (hook.state == Hook::State::unseen) {
        found.add({.evidence = "libvirt is older than 6.5, and runs no hook from qemu.d",
                   .consequence = consequence,
                   .choices = {"Upgrade libvirt.",
                               "Or do without the hook, and accept this with --ignore hook-not-in-force."}});
    }
    if (hook.settings_have_a_fault) {
        found.add({.evidence = "the hook's settings, /etc/sliceprobe/sliceprobe.conf, have a mistake",
                   .consequence = "The hook goes on without that line.",
                   .choices = {"Run 'probe' without options to see it."},
                   .subject = "settings"});
    }
}

void overcommit_refused_here(const Facts& facts, Found& found) {
    if (facts.is_overcommitted() && facts.host.hook.tests_the_sum)
        found.add(overcommit_refused_finding(facts.oned ? facts.oned->reserved_memory_in_force() : ""));
}

// Only oned knows whether such a VM has since been cured elsewhere, so it is `status` that warns.
void vm_refused(const Facts& facts, Found& found) {
    for (const auto& refusal : facts.host.hook.record.refusals) {
        found.add(Severity::note,
                  {.evidence = fmt::format("{} {}", refusal.vm, refusal.reason),
                   .consequence = "The hook has refused its start, and it has not started here since.",
                   .choices = {"For a VM of OpenNebula's, 'slicectl status' on the front-end has the cure."},
                   .subject = refusal.vm});
    }
}

}  // namespace sliceprobe::rules

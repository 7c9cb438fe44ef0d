#include "model/exclusive/breaches.hpp"
#include "model/facts/facts.hpp"
#include "model/findings/slice.hpp"
#include "model/phrases.hpp"

namespace sliceprobe::rules {

void pinned_thread(const Facts& facts, Found& found) {
    std::vector<std::string> cases;
    for (const auto& thread : facts.around.threads) {
        const CpuSet shared = thread.cpus & facts.capacity.pinnable;
        if (shared.empty() || facts.host.slice.path.holds(thread.cgroup)) continue;
        cases.push_back(
            fmt::format("{} (thread {}) is pinned to CPU {}", thread.name, thread.id, shared.ranges()));
    }
    if (cases.empty()) return;
    found.add({.evidence = first_few(cases, "; "),
               .consequence = "It takes time from a vCPU that is pinned there, and all of it if it polls.",
               .choices = {"Pin it to a CPU outside the VMs' slice, in its own configuration.",
                           "Take its core out of the slice, or list it under 'isolate'."}});
}

void core_not_exclusive(const Facts& facts, Found& found) {
    add_breaches(facts.around.holdings, facts, found);
}

// Where VMs have every CPU, an interrupt has nowhere else to go.
void interrupts_on_vm_cpus(const Facts& facts, Found& found) {
    if (facts.capacity.ignored.empty() || (facts.host.applied && !facts.host.applied->steers_interrupts))
        return;
    std::vector<std::string> cases;
    for (const auto& interrupt : facts.around.interrupts) {
        const CpuSet shared = interrupt.cpus & facts.capacity.allowed;
        if (!shared.empty() && !interrupt.belongs_there())
            cases.push_back(
                fmt::format("{} (IRQ {}) on CPU {}", interrupt.name, interrupt.number, shared.ranges()));
    }
    if (cases.empty()) return;
    found.add({.evidence = first_few(cases),
               .consequence = "Each interrupt stops the vCPU that runs there.",
               .choices = {"'slicectl apply' steers interrupts to the host's CPUs.",
                           "Leave them where VM traffic needs more CPUs than the host has."}});
}

void unread(const Facts& facts, Found& found) {
    if (const auto& troubles = facts.around.definitions.troubles; !troubles.empty()) {
        found.add(
            {.evidence = first_few(troubles, "; ", 2),
             .consequence = "The pins of those domains were not checked. Only root may read libvirt's files.",
             .subject = "domains"});
    }
    if (!facts.around.processes_hidden) return;
    found.add({"other users' processes are hidden from this user",
               "Pinned threads and the sizes of guests were not checked. Run this as root to check them."});
}

}  // namespace sliceprobe::rules

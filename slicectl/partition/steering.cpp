#include "slicectl/partition/steering.hpp"

#include <fmt/format.h>

#include "model/findings/ties.hpp"
#include "output/units.hpp"
#include "slicectl/change/kernel_files.hpp"
#include "slicectl/partition/balancer.hpp"

namespace sliceprobe {
namespace {

unsigned interrupt_number(const std::string& text, const std::string& folder) {
    return static_cast<unsigned>(parse_unsigned(text, {folder}, UINT32_MAX));
}

std::map<unsigned, CpuSet> interrupts_of_devices(const Plan& plan, const Machine& machine) {
    std::map<unsigned, CpuSet> targets;
    for (const auto& [folder, slice] : plan.near) {
        auto numbers = machine.source().list(folder + "/msi_irqs", Entries::files);
        if (const auto line = machine.knob(folder + "/irq"); numbers.empty() && line && line != "0")
            numbers.push_back(*line);
        for (const auto& number : numbers)
            targets[interrupt_number(number, folder)] = plan.target.find(slice)->cpus;
    }
    return targets;
}

BalancerSettings own_settings_of_balancer(const Machine& machine, Plan& plan) {
    try {
        return read_balancer_settings(machine);
    } catch (const Error& error) {
        plan.warnings.push_back(fmt::format("irqbalance's own bans are not kept: {}.", error.what()));
        return {};
    }
}

// Those of a device follow its interrupt, and those of a VM stay with it. kthreadd hands its CPUs down.
// psimon starts anew with each reload of systemd, ours included, so moving it would never be done.
bool does_the_hosts_work(const KernelThread& thread) {
    constexpr std::array starts{"irq/", "napi/", "vhost", "kvm", "kthreadd", "psimon"};
    return std::ranges::none_of(starts, [&](const char* start) { return thread.name.starts_with(start); });
}

// One that has a single CPU was put there on purpose.
std::map<KernelThread, CpuSet> steered_threads(const Machine& machine, const Journal& journal,
                                               const CpuSet& system) {
    auto threads = movable_kernel_threads(machine);
    std::erase_if(threads, [](const auto& entry) { return !does_the_hosts_work(entry.first); });
    for (auto& [thread, cpus] : threads) {
        if (!(cpus - system).empty() && (cpus.size() > 1 || journal.earlier.kernel_threads.contains(thread)))
            cpus = system;
    }
    return threads;
}

}  // namespace

State steering_for(Plan& plan, const Facts& facts, const Machine& machine, const Journal& journal) {
    if (!plan.target.steers_interrupts) return {};
    BalancerSettings balancer = own_settings_of_balancer(machine, plan);
    CpuSet polling;
    for (const auto& tie : ties_of(facts)) {
        if (tie.what == "pmd-cpu-mask" || tie.what.starts_with("thread pmd-")) polling = polling | tie.cpus;
    }
    const auto or_else = [](const CpuSet& cpus, const CpuSet& otherwise) {
        return cpus.empty() ? otherwise : cpus;
    };
    const CpuSet system = or_else(plan.system().cpus - polling, plan.system().cpus);
    const CpuSet for_interrupts = or_else(system - balancer.banned, system);

    State listed;
    for (const auto& number : machine.source().list("/proc/irq", Entries::folders))
        listed.interrupts[interrupt_number(number, "/proc/irq")] = {};
    State state = read_state(machine, listed);
    state.masks = {{Mask::workqueues, system}, {Mask::new_interrupts, for_interrupts}};
    state.kernel_threads = steered_threads(machine, journal, system);

    const auto of_devices = interrupts_of_devices(plan, machine);
    for (auto& [number, cpus] : state.interrupts) {
        // A device that is passed through interrupts its own VM.
        if (name_of_interrupt(machine, number).starts_with("vfio")) continue;
        const auto near = of_devices.find(number);
        const CpuSet own = near == of_devices.end() ? CpuSet{} : near->second - polling - balancer.banned;
        if (!own.empty()) balancer.arguments += fmt::format(" --banirq={}", number);
        if (const CpuSet target = or_else(own, for_interrupts);
            !(cpus - target).empty() && !journal.immovable.contains(number))
            cpus = target;
    }
    const CpuSet banned = (facts.host.topology.online | balancer.banned) - for_interrupts;
    state.files[irqbalance_file] = {irqbalance_environment(banned, balancer.arguments)};
    return state;
}

}  // namespace sliceprobe

#include "slicectl/partition/steering.hpp"

#include "slicectl/change/kernel_files.hpp"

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

}  // namespace

Steering steering_for(const Plan& plan, const Machine& machine, const Journal& journal) {
    if (!plan.target.steers_interrupts) return {};
    const CpuSet& system = plan.system().cpus;
    State listed;
    for (const auto& number : machine.source().list("/proc/irq", Entries::folders))
        listed.interrupts[interrupt_number(number, "/proc/irq")] = {};
    Steering steering{read_state(machine, listed), {{plan.vms().cpus}}};
    steering.state.masks = {{Mask::workqueues, system}, {Mask::new_interrupts, system}};

    const auto of_devices = interrupts_of_devices(plan, machine);
    for (auto& [number, cpus] : steering.state.interrupts) {
        // A device that is passed through interrupts its own VM.
        if (journal.immovable.contains(number) || name_of_interrupt(machine, number).starts_with("vfio"))
            continue;
        if (const auto target = of_devices.find(number); target != of_devices.end()) {
            steering.bans->interrupts.push_back(number);
            if (!(cpus - target->second).empty()) cpus = target->second;
        } else if (!(cpus & plan.vms().cpus).empty()) {
            cpus = system;
        }
    }
    return steering;
}

}  // namespace sliceprobe

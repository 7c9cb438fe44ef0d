#include <fmt/format.h>

#include "base/id_list.hpp"
#include "model/facts/ties.hpp"
#include "output/units.hpp"
#include "parsers/systemd/service_files.hpp"
#include "slicectl/change/kernel_files.hpp"
#include "slicectl/partition/division.hpp"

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

using Environment = std::map<std::string, std::string>;

std::string without_quotes(std::string_view text) {
    std::string plain(text);
    std::erase_if(plain, [](char c) { return c == '"' || c == '\''; });
    return plain;
}

void add_variables(std::string_view words, Environment& environment) {
    while (!(words = trim(words)).empty()) {
        const auto quote = words.find_first_of("\"' ");
        const bool quoted = quote != std::string_view::npos && words[quote] != ' ';
        const auto word = words.substr(0, words.find(' ', quoted ? words.find(words[quote], quote + 1) : 0));
        const std::string plain = without_quotes(word);
        if (const auto sign = plain.find('='); sign != std::string::npos)
            environment[plain.substr(0, sign)] = plain.substr(sign + 1);
        words.remove_prefix(word.size());
    }
}

// An environment file, which tuned writes too, overrides the unit's own lines.
Environment environment_of_balancer(const Machine& machine) {
    Environment environment;
    std::vector<std::string> files;
    const auto lines =
        ServiceFiles(machine.source()).lines("irqbalance.service", {"Environment", "EnvironmentFile"});
    for (const auto& [key, value] : lines) {
        if (key == "Environment") value.empty() ? environment.clear() : add_variables(value, environment);
        if (key == "EnvironmentFile")
            value.empty() ? files.clear() : files.push_back(value.substr(value.starts_with('-') ? 1 : 0));
    }
    // irqbalance may be installed later.
    if (lines.empty()) files = {"/etc/default/irqbalance", "/etc/sysconfig/irqbalance"};
    for (const auto& path : files) {
        for_each_unit_line(machine.source().read(path).value_or(File{}), [&](const UnitLine& line) {
            environment[std::string(line.key)] = without_quotes(line.value);
        });
    }
    return environment;
}

// irqbalance takes its bans from the first of these sources that is set.
CpuSet bans_of_balancer(Environment& environment, const Machine& machine) {
    if (const std::string mask = lower_case(environment["IRQBALANCE_BANNED_CPUS"]); !mask.empty())
        return kernel_mask({"IRQBALANCE_BANNED_CPUS", mask.starts_with("0x") ? mask.substr(2) : mask});
    if (const std::string list = environment["IRQBALANCE_BANNED_CPULIST"]; !list.empty())
        return typed_list<CpuSet>(list, {"IRQBALANCE_BANNED_CPULIST"});
    CpuSet banned;
    for (const std::string name : {"isolated", "nohz_full"}) {
        const std::string cpus = machine.knob("/sys/devices/system/cpu/" + name).value_or("");
        if (cpus != "(null)") banned = banned | typed_list<CpuSet>(cpus, {name});
    }
    return banned;
}

// A device's threads follow its interrupt, and a VM's stay with the VM. Every new thread would inherit the
// CPUs of kthreadd. psimon starts anew at each reload of systemd, so each apply would find it to move again.
bool does_the_hosts_work(const KernelThread& thread) {
    constexpr std::array starts{"irq/", "napi/", "vhost", "kvm", "kthreadd", "psimon"};
    return std::ranges::none_of(starts, [&](const char* start) { return thread.name.starts_with(start); });
}

// A thread that has a single CPU was put there on purpose, so it stays unless an earlier apply moved it.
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
    CpuSet own_bans;
    std::string arguments;
    try {
        Environment environment = environment_of_balancer(machine);
        own_bans = bans_of_balancer(environment, machine);
        arguments = environment["IRQBALANCE_ARGS"];
    } catch (const Error& error) {
        plan.warnings.push_back(fmt::format("irqbalance's own bans are not kept: {}.", error.what()));
    }
    CpuSet polling;
    for (const auto& tie : ties_of(facts)) {
        if (tie.what == "pmd-cpu-mask" || tie.what.starts_with("thread pmd-")) polling = polling | tie.cpus;
    }
    const auto or_else = [](const CpuSet& cpus, const CpuSet& otherwise) {
        return cpus.empty() ? otherwise : cpus;
    };
    const CpuSet system = or_else(plan.system().cpus - polling, plan.system().cpus);
    const CpuSet for_interrupts = or_else(system - own_bans, system);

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
        const CpuSet own = near == of_devices.end() ? CpuSet{} : near->second - polling - own_bans;
        if (!own.empty()) arguments += fmt::format(" --banirq={}", number);
        if (const CpuSet target = or_else(own, for_interrupts);
            !(cpus - target).empty() && !journal.immovable.contains(number))
            cpus = target;
    }
    const CpuSet banned = (facts.host.topology.online | own_bans) - for_interrupts;
    state.files[irqbalance_file] = {irqbalance_environment(banned, arguments)};
    return state;
}

}  // namespace sliceprobe

#include "slicectl/partition/balancer.hpp"

#include "base/id_list.hpp"
#include "parsers/systemd/service_files.hpp"

namespace sliceprobe {
namespace {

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

// A file overrides the unit's own lines.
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
    // It may be installed later.
    if (lines.empty()) files = {"/etc/default/irqbalance", "/etc/sysconfig/irqbalance"};
    for (const auto& path : files) {
        for_each_unit_line(machine.source().read(path).value_or(File{}), [&](const UnitLine& line) {
            environment[std::string(line.key)] = without_quotes(line.value);
        });
    }
    return environment;
}

}  // namespace

// It takes its bans from the first of these sources that is set.
BalancerSettings read_balancer_settings(const Machine& machine) {
    Environment environment = environment_of_balancer(machine);
    BalancerSettings settings{.arguments = environment["IRQBALANCE_ARGS"]};
    if (const std::string mask = lower_case(environment["IRQBALANCE_BANNED_CPUS"]); !mask.empty()) {
        settings.banned =
            kernel_mask({"IRQBALANCE_BANNED_CPUS", mask.starts_with("0x") ? mask.substr(2) : mask});
    } else if (const std::string list = environment["IRQBALANCE_BANNED_CPULIST"]; !list.empty()) {
        settings.banned = typed_list<CpuSet>(list, {"IRQBALANCE_BANNED_CPULIST"});
    } else {
        for (const std::string name : {"isolated", "nohz_full"}) {
            const std::string cpus = machine.knob("/sys/devices/system/cpu/" + name).value_or("");
            if (cpus != "(null)") settings.banned = settings.banned | typed_list<CpuSet>(cpus, {name});
        }
    }
    return settings;
}

}  // namespace sliceprobe

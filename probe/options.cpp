#include "probe/options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "parsers/settings/keys.hpp"

namespace sliceprobe {
namespace {

constexpr OptionSpec config_option{"config", "FILE", "a settings file; the command line overrides it"};
constexpr OptionSpec list_option{"list-findings", nullptr, "list the names that --ignore takes"};
constexpr OptionSpec format_option{"format", "text|one|json|xml|prometheus|nagios",
                                   "text is the default, and one is another name for it"};
constexpr OptionSpec cores_option{"cores", "mark|filter",
                                  "what to do with CPUs that are not pinnable (default mark)"};

std::vector<OptionSpec> specs() {
    std::vector<OptionSpec> all{config_option};
    std::ranges::transform(policy_keys(), std::back_inserter(all), &Key::spec);
    all.insert(all.end(), {list_option, format_option, cores_option});
    for (const Command* command : probe_commands)
        all.insert(all.end(), command->options.begin(), command->options.end());
    return all;
}

Configured from_file(const CommandLine& line) {
    const OnFault on_fault = line.has("hook") ? OnFault::go_on : OnFault::refuse;
    if (const auto path = line.value("config"))
        return read_settings(*path, line.value("host").value_or(""), on_fault);
    return line.has("root") ? Configured{} : read_host_settings(line.value("host"), on_fault);
}

bool take_option(const CommandLine& line, const OptionSpec& spec, RunOptions& options) {
    const auto text = line.value(spec.name);
    if (text) options.set(spec, *text, {fmt::format("--{}", spec.name)});
    return text.has_value();
}

// A file serves every command, but an option that is typed for the wrong one is a mistake.
void take_options(const CommandLine& line, const Command& command, RunOptions& options) {
    take_option(line, cores_option, options);
    for (const Command* owner : probe_commands) {
        for (const auto& spec : owner->options) {
            if (take_option(line, spec, options) && owner != &command)
                throw Error(fmt::format("--{} is for 'probe {}'", spec.name, owner->name));
        }
    }
    const bool typed = take_option(line, format_option, options);
    const std::string format = options["format"];
    if (std::ranges::count(typed_words(command.formats), format) != 0) return;
    if (typed && format != "text" && format != "one")
        throw Error(fmt::format("--format {} is not for 'probe {}'; see --help", format, command.name));
    options.set(format_option, "text", {});
}

}  // namespace

CommandLine parse_command_line(const std::vector<std::string>& arguments) {
    return {arguments, specs()};
}

const Command& command_of(const CommandLine& line) {
    line.refuse_words_after(1);
    if (line.words().empty()) return *probe_commands.front();
    std::vector<std::string_view> names;
    std::ranges::transform(probe_commands, std::back_inserter(names), &Command::name);
    return *probe_commands.at(position_among(line.words().front(), names, {"command"}));
}

Configured configured_for(const CommandLine& line, const Command& command) {
    Configured configured = from_file(line);
    for (const auto& key : policy_keys()) {
        if (!line.has(key.spec.name)) continue;
        key.set(configured.settings, fmt::to_string(fmt::join(line.values(key.spec.name), ",")),
                {fmt::format("--{}", key.spec.name)});
    }
    take_options(line, command, configured.options);
    return configured;
}

std::string help_text() {
    std::string commands;
    for (const Command* command : probe_commands) {
        commands += fmt::format("  {:<10}{}\n", command->name, command->summary);
        if (*command->formats != '\0')
            commands += fmt::format("{:12}also with --format {}\n", "",
                                    fmt::join(typed_words(command->formats), ", "));
    }
    return fmt::format(R"(Reports to OpenNebula exactly what VMs may use in a cgroup slice.

Usage: probe [COMMAND] [OPTIONS]

{}
{}
Examples:
  probe --slice machine.slice
  probe --section monitor --format prometheus
  onehost show -x kvm1 | ssh kvm1 probe check --against -
  probe record > kvm1.json && probe explain --root kvm1.json

Without --root and --config, it reads {}.
Exit status: 0 fine, 1 findings or a VM that does not fit, 2 trouble.
)",
                       commands, describe_options(specs()), host_settings_file);
}

}  // namespace sliceprobe

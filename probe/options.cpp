#include "probe/options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "parsers/settings/host_settings.hpp"
#include "parsers/settings/settings_file.hpp"

namespace sliceprobe {
namespace {

std::vector<OptionSpec> specs() {
    std::vector<OptionSpec> all;
    std::ranges::transform(setting_keys(), std::back_inserter(all), &Key::spec);
    return all;
}

bool lists(const char* words, std::string_view word) {
    return std::ranges::count(typed_words(words), word) != 0;
}

Settings from_file(const CommandLine& line) {
    if (const auto path = line.value("config")) return read_settings(*path, line.value("host").value_or(""));
    return line.has("root") ? Settings{} : read_host_settings(line.value("host"));
}

// Settings serve every command, but an option typed for the wrong one is a mistake.
void refuse_misplaced(const CommandLine& line, const Command& command, const Settings& settings) {
    for (const auto& key : setting_keys()) {
        if (!line.has(key.spec.name) || key.only_for == nullptr || lists(key.only_for, command.name))
            continue;
        throw Error(fmt::format("--{} is for 'probe {}'", key.spec.name,
                                fmt::join(typed_words(key.only_for), "' and 'probe ")));
    }
    const bool one = settings.format == Format::one;
    if (const auto format = line.value("format");
        format && !one && !lists(command.formats, lower_case(*format))) {
        throw Error(fmt::format("--format {} is not for 'probe {}'; see --help", *format, command.name));
    }
}

bool prints(const Command& command, Format format) {
    return std::ranges::any_of(typed_words(command.formats),
                               [&](const std::string& name) { return parse_format(name, {}) == format; });
}

}  // namespace

CommandLine parse_command_line(const std::vector<std::string>& arguments) {
    for (std::string_view argument : arguments) {
        const auto option = take_until(argument, '=');
        if (const auto successor = option.starts_with("--") ? successor_of(option.substr(2)) : "";
            !successor.empty())
            throw Error({option}, fmt::format("retired; {}", successor));
    }
    return {arguments, specs()};
}

const Command& command_of(const CommandLine& line) {
    line.refuse_words_after(1);
    if (line.words().empty()) return probe_commands().front();
    std::vector<std::string_view> names;
    std::ranges::transform(probe_commands(), std::back_inserter(names), &Command::name);
    return probe_commands()[position_among(line.words().front(), names, {"command"})];
}

Settings settings_of(const CommandLine& line, const Command& command) {
    Settings settings = from_file(line);
    for (const auto& key : setting_keys()) {
        if (!line.has(key.spec.name) || key.set == nullptr) continue;
        key.set(settings, fmt::to_string(fmt::join(line.values(key.spec.name), ",")),
                {fmt::format("--{}", key.spec.name)});
    }
    refuse_misplaced(line, command, settings);
    if (settings.offer) use_offer(settings.policy);
    if (settings.format != Format::one && !prints(command, settings.format)) settings.format = Format::one;
    return settings;
}

std::string help_text() {
    std::string commands;
    for (const auto& command : probe_commands()) {
        commands += fmt::format("  {:<10}{}\n", command.name, command.summary);
        if (*command.formats != '\0')
            commands += fmt::format("{:12}also with --format {}\n", "",
                                    fmt::join(typed_words(command.formats), ", "));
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

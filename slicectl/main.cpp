#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/version.hpp"
#include "base/write.hpp"
#include "slicectl/commands.hpp"

namespace sliceprobe {
namespace {

constexpr std::array subcommands{&plan_command,     &apply_command, &install_command,
                                 &settings_command, &sync_command,  &status_command,
                                 &exec_command,     &pools_command, &vcpus_command};

int overview(const std::vector<std::string>& arguments) {
    if (!arguments.empty() && !arguments.front().starts_with('-')) {
        throw Error(fmt::format("unknown command '{}'; see --help", arguments.front()));
    }
    const CommandLine line(arguments, {});
    if (!line.has("help") && !line.has("version")) throw Error("a command is required; see --help");
    std::string help = "Acts on what the probe reports.\n\nUsage: slicectl COMMAND [OPTIONS]\n\n";
    for (const auto* each : subcommands) help += fmt::format("  {:<10}{}\n", each->name, each->summary);
    help += "\n'slicectl COMMAND --help' shows its options and examples.\n";
    print(line.has("help") ? help : version_line("slicectl"));
    return 0;
}

// Takes what follows "--" off the arguments. It refuses a command without "--" before it, since that
// command's options would be taken for ours.
std::vector<std::string> take_command(std::vector<std::string>& arguments, const Subcommand& subcommand) {
    const auto dashes = std::ranges::find(arguments, "--");
    for (auto at = arguments.begin() + 1; at < dashes; ++at) {
        if (!at->starts_with('-'))
            throw Error(fmt::format("unexpected word '{}'; put -- before the command", *at));
        const auto takes_value = [&](const OptionSpec& spec) {
            return spec.value != nullptr && at->substr(1) == std::string("-") + spec.name;
        };
        const bool is_flag = at->find('=') != std::string::npos || *at == "--dry-run" || *at == "--help";
        if (!is_flag && std::ranges::none_of(subcommand.options, takes_value)) break;  // The parser names it.
        if (!is_flag && ++at == dashes) break;
    }
    if (dashes == arguments.end()) return {};
    std::vector<std::string> command(dashes + 1, arguments.end());
    arguments.erase(dashes, arguments.end());
    return command;
}

int run(const Subcommand& subcommand, std::vector<std::string> arguments) {
    const auto command =
        &subcommand == &exec_command ? take_command(arguments, subcommand) : std::vector<std::string>{};
    const CommandLine line(arguments, subcommand.options);
    if (line.has("help")) {
        print(fmt::format("slicectl {}: {}\n\nUsage: {}\n\n{}\nExamples:\n{}", subcommand.name,
                          subcommand.summary, subcommand.usage, describe_options(subcommand.options),
                          subcommand.examples));
    } else if (line.has("version")) {
        print(version_line("slicectl"));
    } else {
        if (!subcommand.takes_words) line.refuse_words_after(1);
        return subcommand.run(line, command);
    }
    return 0;
}

}  // namespace
}  // namespace sliceprobe

int main(int argc, char** argv) {
    using namespace sliceprobe;
    const std::string_view name = argc > 1 ? argv[1] : "";
    bool for_nagios = false;
    try {
        const std::vector<std::string> arguments(argv + std::min(argc, 1), argv + argc);
        for_nagios = name == "status" && asks_for_nagios(arguments);
        for (const auto* subcommand : subcommands) {
            if (subcommand->name == name) return run(*subcommand, arguments);
        }
        return overview(arguments);
    } catch (const std::exception& error) {
        const int status = report_trouble("slicectl", error, for_nagios);
        return name == "exec" ? exit_exec_trouble : status;
    }
}

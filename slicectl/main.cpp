#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/trouble.hpp"
#include "base/version.hpp"
#include "base/write.hpp"
#include "slicectl/commands.hpp"

namespace sliceprobe {
namespace {

constexpr std::array subcommands{&install_command, &settings_command, &sync_command, &status_command,
                                 &exec_command,    &pools_command,    &vcpus_command};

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

int run(const Subcommand& subcommand, std::vector<std::string> arguments) {
    std::vector<std::string> command;
    if (const auto dashes = std::ranges::find(arguments, "--");
        &subcommand == &exec_command && dashes != arguments.end()) {
        command.assign(dashes + 1, arguments.end());
        arguments.erase(dashes, arguments.end());
    }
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

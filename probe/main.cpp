#include <csignal>

#include "base/trace.hpp"
#include "base/version.hpp"
#include "base/write.hpp"
#include "model/findings/table.hpp"
#include "probe/options.hpp"
#include "probe/shim/call.hpp"

namespace sliceprobe {
namespace {

Outcome run(const CommandLine& line, bool& for_nagios) {
    if (line.has("help")) return {help_text()};
    if (line.has("version")) return {version_line("probe")};
    if (line.has("list-findings")) return {list_of_findings()};
    const Command& command = command_of(line);
    const auto [settings, options, retired] = configured_for(line, command);
    for_nagios = options["format"] == "nagios";
    if (settings.debug) start_tracing(line.has("hook") ? Tracing::journal : Tracing::standard_error);
    Outcome outcome = command.run(settings, options, *open_root(settings.root));
    // Only the report reaches oned, and the hook takes whatever `admit` says for its reason.
    if (&command == &report_command) {
        for (const auto& each : retired) complain("probe", "warning: " + each);
    }
    return outcome;
}

}  // namespace
}  // namespace sliceprobe

int main(int argc, char** argv) {
    using namespace sliceprobe;
    // A failed write is reported like any other trouble.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    bool for_nagios = false;
    try {
        const std::vector<std::string> arguments(argv + std::min(argc, 1), argv + argc);
        if (argc > 1 && arguments.front() == "shim") return run_shim(arguments);
        for_nagios = asks_for_nagios(arguments);
        const Outcome outcome = run(parse_command_line(arguments), for_nagios);
        print(outcome.text);
        return outcome.exit_status;
    } catch (const std::exception& error) {
        return report_trouble("probe", error, for_nagios);
    }
}

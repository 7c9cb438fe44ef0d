#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "base/command_line.hpp"
#include "base/write.hpp"
#include "model/findings/table.hpp"
#include "model/oned/update.hpp"
#include "output/fleet.hpp"
#include "slicectl/commands.hpp"
#include "slicectl/status/reading.hpp"

namespace sliceprobe {
namespace {

constexpr OptionSpec status_format{"format", "text|json|prometheus|nagios", "text is the default"};
constexpr std::array status_options{
    status_format,
    OptionSpec{"ignore", "NAME", "accept this finding; may be given several times", true},
    OptionSpec{"list-findings", nullptr, "list the names that --ignore takes"},
    OptionSpec{"stale", "SECONDS", "the age at which a report is stale (default 1500)"},
    remotes_option,
    timeout_option,
};

void keep_named(std::vector<HostStatus>& statuses, std::span<const std::string> names) {
    const auto is_named = [](const HostStatus& status, const std::string& name) {
        return lower_case(status.host->name) == lower_case(name) || std::to_string(status.host->id) == name;
    };
    for (const auto& name : names) {
        if (std::ranges::none_of(statuses,
                                 [&](const HostStatus& status) { return is_named(status, name); })) {
            throw Error({"host"}, name, "oned has no host of this name or id");
        }
    }
    std::erase_if(statuses, [&](const HostStatus& status) {
        return !names.empty() &&
               std::ranges::none_of(names, [&](const std::string& name) { return is_named(status, name); });
    });
}

// The fleet's `ignore` settings apply here as they do on the hosts.
void apply_ignored(FleetStatus& status, const SettingsFile& file, const std::vector<std::string>& typed) {
    const auto mark = [&](Findings& findings, const std::string& host) {
        if (findings.empty()) return;
        auto names = file.for_host(host).ignore;
        names.insert(names.end(), typed.begin(), typed.end());
        mark_ignored(findings, names);
    };
    mark(status.front_end, "");
    for (auto& each : status.hosts) mark(each.findings, each.host->name);
}

int run_status(const CommandLine& line, const std::vector<std::string>& /*command*/) {
    if (line.has("list-findings")) {
        print(list_of_findings());
        return 0;
    }
    RunOptions options;
    options.set(status_format, line.value("format").value_or("text"), {"--format"});
    const std::string format = options["format"];
    const auto ignored =
        parse_finding_names(fmt::to_string(fmt::join(line.values("ignore"), ",")), {"--ignore"});
    const std::chrono::seconds stale(parse_unsigned(
        line.value("stale").value_or(std::to_string(longest_silence.count())), {"--stale"}, UINT32_MAX));
    const Remotes remotes = remotes_of(line);
    const Onehost onehost(line);
    const FleetSettings settings(remotes);

    Fleet fleet = read_fleet(onehost, remotes, settings);
    fleet.stale_after = stale;
    FleetStatus status{.now = fleet.now, .hosts = host_statuses(fleet)};
    keep_named(status.hosts, std::span(line.words()).subspan(1));
    FrontEnd front_end = read_front_end(onehost, remotes, settings, fleet);
    front_end.shown = status.hosts;
    run_rules<OnFrontEnd>(status.front_end, every_rule, front_end);
    apply_ignored(status, settings.file, ignored);

    if (format == "nagios") {
        const auto result = as_nagios(status);
        print(result.line);
        return result.exit_status;
    }
    if (format == "json") print(as_json(status));
    if (format == "prometheus") print(as_prometheus(status));
    if (format == "text") print(as_text(status, Palette::for_standard_output()));
    const bool on_a_host =
        std::ranges::any_of(status.hosts, [](const HostStatus& each) { return any_warning(each.findings); });
    return on_a_host || any_warning(status.front_end) ? 1 : 0;
}

}  // namespace

const Subcommand status_command{"status",
                                "show what is wrong in the fleet, and each host",
                                "slicectl status [OPTIONS] [HOST...]",
                                "  slicectl status\n  slicectl status kvm1 kvm2 --format json\n"
                                "\nExit status: 0 fine, 1 findings, 2 trouble.\n",
                                status_options,
                                run_status,
                                true};

}  // namespace sliceprobe

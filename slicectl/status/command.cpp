#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "base/clock.hpp"
#include "base/run_options.hpp"
#include "base/write.hpp"
#include "model/findings/table.hpp"
#include "output/fleet.hpp"
#include "output/nagios.hpp"
#include "parsers/opennebula/notes.hpp"
#include "slicectl/commands.hpp"
#include "slicectl/fleet/canary.hpp"
#include "slicectl/fleet/front_end_files.hpp"
#include "slicectl/fleet/renames.hpp"
#include "slicectl/status/front_end.hpp"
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

// A fault in them is a finding of its own.
SettingsFile sound_settings(const Remotes& remotes) {
    try {
        SettingsFile file = read_fleet_settings(remotes);
        file.refuse_faults();
        return file;
    } catch (const Error&) {
        return SettingsFile(File{});
    }
}

// Only oneadmin may read where oned puts it.
std::string tree_on_hosts(const Remotes& remotes) {
    try {
        return remotes_on_hosts(remotes).path;
    } catch (const Error&) {
        return Remotes::on_hosts;
    }
}

// The fleet's `ignore` settings apply here as they do on the hosts.
void apply_ignored(FleetStatus& status, const SettingsFile& file, const std::vector<std::string>& typed) {
    const auto mark = [&](Findings& findings, const std::string& host) {
        if (findings.empty()) return;
        auto names = typed;
        const auto lines = file.lines_for(host);
        if (lines.contains("ignore"))
            std::ranges::move(parse_finding_names(lines.at("ignore").value, {}), std::back_inserter(names));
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
    const std::chrono::seconds stale(
        parse_unsigned(line.value("stale").value_or("1500"), {"--stale"}, UINT32_MAX));
    const Remotes remotes = remotes_of(line);
    const Onehost onehost(line);

    FleetReading reading = read_hosts_and_vms(onehost);
    const Canary canary = is_folder(remotes.ours()) ? Canary::read(remotes) : Canary{};
    const SettingsFile settings = sound_settings(remotes);
    std::map<std::uint64_t, HostRecord> records;
    for (const auto& host : reading.hosts)
        records[host.id] = read_note<HostRecord>(remotes.confirmation(host.id)).value_or(HostRecord{});
    std::vector<OnedCluster> clusters = onehost.clusters();
    follow_clusters(reading.hosts, clusters);
    const Fleet fleet{
        .hosts = std::move(reading.hosts),
        .clusters = std::move(clusters),
        .now = seconds_now(),
        .stale_after = stale,
        .left_out = [&](const OnedHost& host) { return !canary.includes(host.name); },
        .vms_are_listed = reading.vms_trouble.empty(),
        .rename_of =
            [&](const OnedHost& host) { return rename_of(host, records.at(host.id).name, remotes, canary); },
        .failure_of = [&](const OnedHost& host) { return records.at(host.id).failure; },
        .policy_of = [&](const OnedHost& host) { return settings.for_host(host.name).policy; },
        .pending_vms = reading.pending_vms,
        .tree_on_hosts = tree_on_hosts(remotes),
        .emulator_cpus = read_emulator_cpus(remotes)};
    FleetStatus status{.now = fleet.now, .hosts = host_statuses(fleet)};
    FrontEnd front_end = read_front_end(remotes, status.hosts);
    keep_named(status.hosts, std::span(line.words()).subspan(1));
    front_end.vms_trouble = reading.vms_trouble;
    front_end.zones = onehost.zones();
    front_end.shown = status.hosts;
    status.front_end = front_end_findings(front_end);
    apply_ignored(status, settings, ignored);

    if (format == "nagios") {
        const auto result = as_nagios(fmt::format("{} hosts", status.hosts.size()), status.outline(),
                                      {{"hosts", status.hosts.size()}});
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

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include <array>

#include "base/write.hpp"
#include "parsers/settings/dialect.hpp"
#include "slicectl/commands.hpp"
#include "slicectl/install/installer.hpp"
#include "slicectl/system/subprocess.hpp"
#include "slicectl/system/systemd.hpp"

namespace sliceprobe {
namespace {

constexpr std::array install_options{
    OptionSpec{"dry-run", nullptr, "list every change, and make none"},
    OptionSpec{"only", "PATTERN", "turn the probe on for these hosts alone, and off for the others", true},
    OptionSpec{"all", nullptr, "turn it on for every host, as a first install does"},
    OptionSpec{"settings", "FILE", "make this file the fleet's settings"},
    OptionSpec{"refresh", nullptr, "only mend the tree after an upgrade of OpenNebula; needs no oned"},
    OptionSpec{"uninstall", nullptr, "release the reservations, then remove what was added"},
    OptionSpec{"offline", nullptr, "only change files: leave oned and systemd alone"},
    OptionSpec{"from", "DIR", "the packaging folder (default: found beside this program)"},
    remotes_option,
    timeout_option,
};

std::optional<Canary> canary_of(const CommandLine& line) {
    if (line.has("only") + line.has("all") + line.has("refresh") + line.has("uninstall") > 1)
        throw Error("--only, --all, --refresh and --uninstall exclude each other");
    if (!line.has("only")) return line.has("all") ? std::optional(Canary{}) : std::nullopt;
    const auto patterns =
        typed_words(lower_case(plain_typography(fmt::to_string(fmt::join(line.values("only"), ",")))));
    if (patterns.empty()) throw Error({"--only"}, "", "names no host");
    for (const auto& pattern : patterns) check_host_pattern(pattern, {"--only"});
    return Canary{patterns};
}

std::optional<File> settings_of(const CommandLine& line) {
    const auto path = line.value("settings");
    if (!path) return std::nullopt;
    if (line.has("refresh") || line.has("uninstall"))
        throw Error("--settings goes with neither --refresh nor --uninstall");
    return read_named_file(*path, settings_size_limit);
}

void set_up_timer(const Payload& payload, const Remotes& remotes, bool uninstalls, Outlet& outlet) {
    Machine machine("/");
    auto timer = unit_properties(timer_unit, "LoadState,ActiveState,UnitFileState");
    const Work work = uninstalls ? work_to_remove_timer(machine, timer["LoadState"] == "loaded")
                                 : work_to_start_timer(machine, payload, remotes.path);
    // A package may have brought new units, so systemd is reloaded each time. A dry run does not list that
    // alone.
    const bool is_in_place =
        !uninstalls && timer["ActiveState"] == "active" && timer["UnitFileState"] == "enabled" &&
        std::ranges::none_of(work.changes,
                             [](const Change& change) { return std::holds_alternative<FileChange>(change); });
    if (!outlet.is_dry_run() || !is_in_place) outlet.execute(work, machine);
}

int run_install(const CommandLine& line, const std::vector<std::string>& /*command*/) {
    ::umask(022);
    const Choices choices{canary_of(line), settings_of(line), line.has("refresh"), line.has("uninstall"),
                          line.has("offline") || line.has("refresh")};
    const Remotes remotes = remotes_of(line, true);
    const Payload payload = Payload::read(line.value("from").value_or(""));
    if (!choices.offline && !find_program("onehost")) {
        throw Error(
            "onehost is not on the PATH, so oned's reservations cannot be kept safe; nothing was changed. "
            "Put it there, or pass --offline to change only the files");
    }
    const Onehost oned(line);
    Outlet outlet(oned, line.has("dry-run"));
    const int status = as_owner_of(
        remotes, [&](const Remotes& reachable) { run_installer(payload, reachable, choices, oned, outlet); });
    if (status != 0 || choices.refreshes) return status;

    // The timer goes last, since it guards oned for as long as any host has reservations.
    if (!choices.offline && ::geteuid() == 0 && systemd_runs()) {
        set_up_timer(payload, remotes, choices.uninstalls, outlet);
    } else if (!choices.uninstalls) {
        print("The timer is left alone: have oneadmin run 'slicectl sync' every 10 seconds.\n");
    }
    if (choices.uninstalls && !outlet.is_dry_run()) {
        print(!choices.offline
                  ? "Removed. oned shows each host's stock totals with its next report, within 10 minutes.\n"
                  : "Removed. If the hosts still have it, run as oneadmin: slicectl sync --release "
                    "--include-errors && onehost sync --force\n");
    }
    return outlet.has_failed() ? exit_trouble : 0;
}

}  // namespace

const Subcommand install_command{
    "install",
    "put the probe into a front-end's remotes tree, or take it out",
    "slicectl install [OPTIONS]",
    "  slicectl install --dry-run\n  slicectl install --only kvm1\n  slicectl install --all\n"
    "\nWithout --offline it needs onehost on the PATH, and oned running.\n",
    install_options,
    run_install};

}  // namespace sliceprobe

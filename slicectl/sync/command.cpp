#include <array>

#include "base/write.hpp"
#include "slicectl/commands.hpp"
#include "slicectl/fleet/announcement.hpp"
#include "slicectl/fleet/canary.hpp"
#include "slicectl/fleet/drs.hpp"
#include "slicectl/fleet/front_end_files.hpp"
#include "slicectl/fleet/hand_kept.hpp"
#include "slicectl/fleet/spare.hpp"
#include "slicectl/sync/confirm.hpp"
#include "slicectl/system/child.hpp"

namespace sliceprobe {
namespace {

constexpr std::array sync_options{
    OptionSpec{"dry-run", nullptr, "say what is due, and change nothing"},
    OptionSpec{"release", nullptr, "clear the reservations instead, as before an uninstall"},
    OptionSpec{"include-errors", nullptr, "with --release: also on hosts whose probe has failed"},
    OptionSpec{"carry", "FILE",
               "only print the sections that this settings file lacks for hand-kept ISOLCPUS"},
    OptionSpec{"parallel", "N", "how many hosts to reach at a time (default 8)"},
    remotes_option,
    timeout_option,
};

UpdateOptions update_options(const CommandLine& line) {
    const auto text = line.value("parallel").value_or("8");
    const auto at_once = parse_unsigned(text, {"--parallel"}, Child::most_at_once);
    if (at_once == 0) throw Error({"--parallel"}, text, "must be at least 1");
    return {at_once, line.has("dry-run")};
}

std::vector<PlannedUpdate> plan_updates(const HostList& listed, const CommandLine& line,
                                        const Remotes& remotes, const Canary& canary) {
    // After an uninstall that could not reach oned, no report will come to need our attributes again.
    const bool uninstalled = is_folder(remotes.path + "/im") && !is_folder(remotes.ours());
    std::vector<PlannedUpdate> planned;
    for (const auto& host : listed.hosts) {
        if (line.has("release") && (!host.in_error() || line.has("include-errors"))) {
            if (uninstalled || host.is_ours())
                planned.push_back({&host, uninstalled ? erasure_of(host) : release_of(host)});
        } else if (host.is_ours() || (host.is_erased() && canary.includes(host.name))) {
            planned.push_back({&host, update_for(host)});
        }
    }
    return planned;
}

// Trouble with one of these must not keep an update from oned, or the others from being done.
bool chore(const std::function<void()>& work) {
    try {
        work();
        return true;
    } catch (const std::exception& error) {
        complain("slicectl", error.what());
        return false;
    }
}

int run_sync(const CommandLine& line, const std::vector<std::string>& /*command*/) {
    const bool release = line.has("release");
    if (line.has("include-errors") && !release) throw Error("--include-errors is for --release");
    if (line.has("carry") && release) throw Error("--carry and --release exclude each other");
    const Onehost onehost(line);
    const UpdateOptions options = update_options(line);
    const Remotes remotes = remotes_of(line);
    if (const auto settings = line.value("carry")) {
        print(sections_for_hand_kept(onehost.list(), read_named_file(*settings, mebibyte)));
        return 0;
    }
    const Descriptor lock = options.dry_run ? Descriptor() : onehost.lock();
    // oned is down while onecfg runs, and gives the hosts the tree as soon as it is back.
    const bool has_chores = !options.dry_run && !release && owns_our_files(remotes);
    const bool guarded = !has_chores || chore([&] { guard_settings(remotes); });
    const HostList listed = onehost.list();
    bool all_read = true;
    for (const auto& host : listed.unreadable) {
        if (host.is_ours) complain("slicectl", host.reason);
        all_read = all_read && !host.is_ours;
    }
    const Canary canary = is_folder(remotes.ours()) ? Canary::read(remotes) : Canary{};
    std::vector<PlannedUpdate> planned = plan_updates(listed, line, remotes, canary);
    const bool all_updated = make_updates(onehost, planned, options);
    const bool all_confirmed = release || confirm(remotes, canary, planned, options);
    const bool announced = !has_chores || chore([&] { announce_settings(remotes); });
    const bool blocked = !has_chores || chore([&] { block_drs_on_closed(listed.hosts, onehost, remotes); });
    return guarded && all_read && all_updated && all_confirmed && announced && blocked ? 0 : exit_trouble;
}

}  // namespace

const Subcommand sync_command{"sync",
                              "make oned apply each host's reported ISOLCPUS",
                              "slicectl sync [OPTIONS]",
                              "  slicectl sync --dry-run\n  slicectl sync --release\n",
                              sync_options,
                              run_sync};

}  // namespace sliceprobe

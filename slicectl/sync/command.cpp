#include <sys/prctl.h>

#include <array>
#include <csignal>

#include "base/process.hpp"
#include "base/trace.hpp"
#include "base/waiting.hpp"
#include "base/write.hpp"
#include "slicectl/commands.hpp"
#include "slicectl/fleet/duties.hpp"
#include "slicectl/fleet/front_end_files.hpp"
#include "slicectl/fleet/hand_kept.hpp"
#include "slicectl/fleet/spare.hpp"
#include "slicectl/fleet/times.hpp"
#include "slicectl/system/subprocess.hpp"

namespace sliceprobe {
namespace {

constexpr std::array sync_options{
    OptionSpec{"dry-run", nullptr, "list every write that is due, and make none"},
    OptionSpec{"release", nullptr, "give each host its earlier ISOLCPUS back, as an uninstall does"},
    OptionSpec{"include-errors", nullptr, "with --release: also on hosts whose probe has failed"},
    OptionSpec{"carry", "FILE",
               "only print the sections that this settings file lacks for hand-kept ISOLCPUS"},
    OptionSpec{"parallel", "N", "how many hosts to reach at a time (default 32 by SSH, 8 by a wrapper)"},
    OptionSpec{"debug", nullptr, "trace what it decides, as the setting of that name does"},
    remotes_option,
    timeout_option,
};

std::optional<std::size_t> at_once_of(const CommandLine& line) {
    const auto text = line.value("parallel");
    if (!text) return std::nullopt;
    const auto at_once = parse_unsigned(*text, {"--parallel"}, most_jobs_at_once);
    if (at_once == 0) throw Error({"--parallel"}, *text, "must be at least 1");
    return at_once;
}

std::vector<PlannedUpdate> plan_updates(const HostList& listed, const CommandLine& line,
                                        const Remotes& remotes, const FleetSettings& settings) {
    // An offline uninstall leaves our attributes in oned. No report will come again, so a release removes
    // them.
    const bool uninstalled = is_folder(remotes.path + "/im") && !is_folder(remotes.ours());
    const auto before = line.has("release")
                            ? std::optional(ListsOfBefore(Spare(remotes).before, settings.file))
                            : std::nullopt;
    std::vector<PlannedUpdate> planned;
    for (const auto& host : listed.hosts) {
        if (before && (!host.probe_has_failed() || line.has("include-errors"))) {
            if (uninstalled || host.is_ours())
                planned.push_back({&host, uninstalled ? erasure_of(host, before->of(host))
                                                      : release_of(host, before->of(host))});
        } else if (host.is_ours() || (host.is_erased() && settings.canary.includes(host.name))) {
            planned.push_back({&host, update_for(host)});
        }
    }
    return planned;
}

// Keeps oned from aborting and from pinning to forbidden CPUs, and then lets the hosts open.
HostList guard(const CommandLine& line, const Onehost& onehost, const Remotes& remotes,
               const FleetSettings& settings, Outlet& outlet) {
    const Descriptor lock = outlet.is_dry_run() ? Descriptor() : onehost.lock();
    HostList listed = onehost.list();
    for (const auto& host : listed.unreadable) {
        if (host.is_ours()) outlet.fail(host.fault);
    }
    std::vector<PlannedUpdate> planned = plan_updates(listed, line, remotes, settings);
    trace("oned lists {} hosts, of which {} are ours to guard", listed.hosts.size(), planned.size());
    outlet.execute(planned);
    if (line.has("release") || !owns_our_files(remotes)) return listed;
    // The clusters are listed only now, so that no update waits for them.
    if (std::ranges::any_of(listed.hosts, may_be_overcommitted_by_cluster))
        outlet.attempt([&] { follow_clusters(listed.hosts, onehost.clusters()); });
    confirm(planned, remotes, settings, outlet);
    return listed;
}

void do_chores(const HostList& listed, const Onehost& onehost, const Remotes& remotes,
               const FleetSettings& settings, Outlet& outlet) {
    const auto lock = outlet.is_dry_run() ? std::optional(Descriptor()) : Onehost::lock_for_chores();
    if (!lock) return trace("another run is at the chores");
    outlet.attempt([&] { block_drs_on_closed(listed.hosts, onehost, remotes, outlet); });
    outlet.attempt([&] { announce_settings(remotes, settings, outlet); });
}

// Runs `chores` in another process, and `guard_again` at each period for as long as they last.
int beside_the_guard(const std::function<int()>& chores, Deadline next_turn,
                     const std::function<void()>& guard_again) {
    std::signal(SIGCHLD, SIG_DFL);
    Pipe ended;
    const pid_t worker = start_process("slicectl", [&] {
        ::prctl(PR_SET_PDEATHSIG, SIGTERM);
        return chores();
    });
    ended.write = Descriptor();
    for (std::array<pollfd, 1> end{{{ended.read.get(), POLLIN, 0}}};
         !next_turn.wait_for(end) && ::poll(end.data(), 1, 100) <= 0;) {
        next_turn = Deadline(times::timers_period);
        guard_again();
    }
    return wait_for_exit(worker);
}

int run_sync(const CommandLine& line, const std::vector<std::string>& /*command*/) {
    const bool release = line.has("release");
    if (line.has("include-errors") && !release) throw Error("--include-errors is for --release");
    if (line.has("carry") && release) throw Error("--carry and --release exclude each other");
    const Onehost onehost(line);
    Outlet outlet(onehost, line.has("dry-run"), at_once_of(line));
    const Remotes remotes = remotes_of(line);
    if (const auto settings = line.value("carry")) {
        print(sections_for_hand_kept(onehost.list(), read_named_file(*settings, mebibyte)));
        return 0;
    }
    if (line.has("debug")) start_tracing(Tracing::standard_error);

    // The settings are restored before oned is asked anything. It is down while onecfg runs, and gives the
    // hosts the tree as soon as it is back.
    const bool has_chores = !release && owns_our_files(remotes);
    if (has_chores) outlet.attempt([&] { guard_settings(remotes, outlet); });
    const FleetSettings settings(remotes);
    if (settings.file.for_host("").debug) start_tracing(Tracing::standard_error);
    const Deadline next_turn(times::timers_period);
    const HostList listed = guard(line, onehost, remotes, settings, outlet);
    const auto chores = [&] {
        do_chores(listed, onehost, remotes, settings, outlet);
        return outlet.has_failed() ? exit_trouble : 0;
    };
    const auto guard_again = [&] {
        if (!outlet.is_dry_run()) outlet.attempt([&] { guard(line, onehost, remotes, settings, outlet); });
    };
    const int status = has_chores ? beside_the_guard(chores, next_turn, guard_again) : 0;
    return status != 0 || outlet.has_failed() ? exit_trouble : 0;
}

}  // namespace

const Subcommand sync_command{"sync",
                              "make oned apply each host's reported ISOLCPUS",
                              "slicectl sync [OPTIONS]",
                              "  slicectl sync --dry-run\n  slicectl sync --release\n",
                              sync_options,
                              run_sync};

}  // namespace sliceprobe

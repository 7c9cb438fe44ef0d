#include <fmt/format.h>

#include <array>

#include "base/quoting.hpp"
#include "base/write.hpp"
#include "slicectl/commands.hpp"
#include "slicectl/sync/hand_kept.hpp"
#include "slicectl/sync/onehost.hpp"
#include "slicectl/system/waiting.hpp"

namespace sliceprobe {
namespace {

constexpr std::array sync_options{
    OptionSpec{"dry-run", nullptr, "say what is due, and change nothing"},
    OptionSpec{"release", nullptr, "clear the reservations instead, as before an uninstall"},
    OptionSpec{"include-errors", nullptr, "with --release: also on hosts whose probe has failed"},
    OptionSpec{"carry", "FILE",
               "only print the sections that this settings file lacks for hand-kept ISOLCPUS"},
    OptionSpec{"timeout", "SECONDS", "for each call of onehost (default 60)"},
};

void say(const OnedHost& host, std::string_view text) {
    print(printable(fmt::format("host {} ({}): {}", host.id, host.name, text)) + '\n');
}

struct Sync {
    Onehost onehost;
    bool dry_run;

    void update(const OnedHost& host, std::string_view attributes, std::string_view purpose) const {
        if (!dry_run) onehost.update(host, attributes);
        say(host, fmt::format("{} to {}", dry_run ? "would be updated" : "updated", purpose));
    }

    void apply(const OnedHost& host) const {
        const Reservations reservations = compare_reservations(host, host.isolcpus);
        for (const auto& [vm, cpus] : reservations.forbidden_by_vm) {
            say(host, fmt::format("VM {} holds forbidden CPU {} and must be moved", vm, cpus.ranges()));
        }
        if (!reservations.twice.empty()) {
            say(host,
                fmt::format("must be re-created: CPU {} is in its cores twice", reservations.twice.ranges()));
        }
        if (const CpuSet missing = host.allowed - host.isolcpus - reservations.known; !missing.empty()) {
            say(host, fmt::format("must be re-created: allowed CPU {} is in no core", missing.ranges()));
        }
        if (reservations.update_due()) update(host, "", reservations.change());
    }

    // Attributes never expire. Without its mark the host is no longer ours, until the probe next reports.
    void release(const OnedHost& host) const {
        update(host, "ISOLCPUS = \"\"\nCGROUP_SLICE = \"\"\n", "release its reservations");
    }
};

int run_sync(const CommandLine& line, const std::vector<std::string>& /*command*/) {
    const bool release = line.has("release");
    if (line.has("include-errors") && !release) throw Error("--include-errors is for --release");
    if (line.has("carry") && release) throw Error("--carry and --release exclude each other");
    const Sync sync{{parse_timeout(line.value("timeout").value_or("60"))}, line.has("dry-run")};
    const HostList pool = sync.onehost.list();
    if (const auto settings = line.value("carry")) {
        print(sections_for_hand_kept(pool, read_named_file(*settings, mebibyte)));
        return 0;
    }
    int status = 0;
    const auto fail = [&](std::string_view message) {
        complain("slicectl", message);
        status = exit_trouble;
    };
    for (const auto& host : pool.unreadable) {
        if (host.is_ours) fail(host.reason);
    }
    for (const auto& host : pool.hosts) {
        if (!host.is_ours()) continue;
        try {
            if (host.in_error() && !line.has("include-errors")) {
                say(host, fmt::format("left alone, since its status is '{}'", host.status));
            } else if (release) {
                sync.release(host);
            } else {
                sync.apply(host);
            }
        } catch (const Error& error) {
            fail(fmt::format("host {} ({}): {}", host.id, host.name, error.what()));
        }
    }
    return status;
}

}  // namespace

const Subcommand sync_command{"sync",
                              "make oned apply each host's reported ISOLCPUS",
                              "slicectl sync [OPTIONS]",
                              "  slicectl sync --dry-run\n  slicectl sync --release\n",
                              sync_options,
                              run_sync};

}  // namespace sliceprobe

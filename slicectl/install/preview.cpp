#include <ranges>

#include "base/json.hpp"
#include "base/quoting.hpp"
#include "base/write.hpp"
#include "model/phrases.hpp"
#include "slicectl/fleet/times.hpp"
#include "slicectl/install/installer.hpp"
#include "slicectl/system/subprocess.hpp"

namespace sliceprobe {
namespace {

/// What the new probe says on a host.
struct Forecast {
    std::string failure;
    CpuPercent cpu = 0;
    Bytes memory;
    CpuSet reserved;
};

// OpenNebula runs its own probes from /var/tmp, so programs may run there.
std::string command_for(const OnedHost& host, const SettingsFile& settings) {
    std::string options = " --offer --format json --config /dev/null";
    const auto lines = settings.lines_for(host.name);
    if (host.driver == "lxc" && !lines.contains("slice")) options += " --slice /";
    for (const auto& [name, line] : lines) {
        if (line.key->set != nullptr && line.key->spec.value != nullptr && !line.value.empty())
            options += fmt::format(" --{} {}", name, shell_word(line.value));
    }
    return R"(f=$(mktemp "${TMPDIR:-/var/tmp}/sliceprobe.XXXXXX") || exit; trap 'rm -f "$f"' EXIT; trap 'exit 1' HUP INT PIPE TERM; cat > "$f" && chmod 700 "$f" && "$f")" +
           options;
}

Forecast forecast_in(const Ended& ended) {
    if (ended.failure) return {ended.failure->what()};
    try {
        // A login script may print something first.
        const std::string& text = ended.output.text;
        const auto report =
            parse_json({"the probe's report", text.substr(std::min(text.find("{\n"), text.size()))});
        return {{},
                report.at("total_cpu_percent").get<CpuPercent>(),
                Bytes::from_kib(report.at("total_memory_kib").get<std::uint64_t>()),
                CpuSet(report.at("reserved_cpus").get<std::vector<unsigned>>())};
    } catch (const std::exception& error) {
        return {error.what()};
    }
}

std::map<std::uint64_t, Forecast> ask_hosts(const std::vector<const OnedHost*>& hosts,
                                            const SettingsFile& settings, const Payload& payload) {
    std::map<std::uint64_t, Forecast> forecasts;
    const bool shows_progress = ::isatty(STDERR_FILENO) != 0;
    const auto note = [&](const OnedHost& host, Forecast forecast) {
        forecasts[host.id] = std::move(forecast);
        if (shows_progress)
            write_all(STDERR_FILENO,
                      fmt::format("\rAsked {} of {} hosts{}", forecasts.size(), hosts.size(),
                                  forecasts.size() == hosts.size() ? "\n" : ""),
                      "standard error");
    };
    auto waiting = hosts.begin();
    const auto next = [&]() -> std::optional<Job> {
        while (waiting != hosts.end()) {
            const OnedHost& host = **waiting++;
            const std::string program =
                host.arch == "aarch64" || host.arch == "arm64" ? "probe-aarch64" : "probe-x86_64";
            if (!payload.programs.contains(program)) {
                note(host, {"this build has no " + program});
            } else if (!find_program("ssh")) {
                note(host, {"ssh is not on the PATH"});
            } else {
                return Job{{"ssh", "-o", "BatchMode=yes", "--", host.name, command_for(host, settings)},
                           [&note, &host](const Ended& ended) { note(host, forecast_in(ended)); },
                           payload.programs.at(program)};
            }
        }
        return std::nullopt;
    };
    run_jobs(next, {.timeout = times::for_a_preview, .output = 16 * mebibyte, .at_once = most_jobs_at_once});
    return forecasts;
}

std::vector<std::string> surprises_on(const OnedHost& host, const Forecast& forecast) {
    std::vector<std::string> all;
    for (const auto& finding : double_reservations_on(host))
        all.push_back(finding.evidence + ", and would count twice");
    if (!forecast.failure.empty()) return all;
    const auto pins = host.vms_on(forecast.reserved);
    std::vector<std::string> names;
    names.reserve(pins.size());
    for (const auto& [vm, cpus] : pins) names.push_back(fmt::format("VM {} (CPU {})", vm, cpus.ranges()));
    if (!names.empty()) all.push_back(fmt::format("on forbidden CPUs: {}", fmt::join(names, ", ")));

    if (host.allocated_memory <= forecast.memory || host.overcommit().is_on) return all;
    names.clear();
    Bytes left = host.allocated_memory;
    for (const auto& vm : std::views::reverse(host.vms)) {
        if (left > forecast.memory) names.push_back(fmt::format("VM {}", vm.id));
        left = left - vm.memory;
    }
    all.push_back(fmt::format("VMs hold {}, which is {} past the new total{}{}", human(host.allocated_memory),
                              human(host.allocated_memory - forecast.memory),
                              names.empty() ? "" : ": the newest are ", fmt::join(names, ", ")));
    return all;
}

}  // namespace

std::string preview_of(const std::vector<OnedHost>& hosts, const Canary& canary, const SettingsFile& settings,
                       const Payload& payload, const ListsOfBefore& before) {
    if (hosts.empty()) return {};
    std::vector<const OnedHost*> asked;
    for (const auto& host : hosts) {
        if (canary.includes(host.name) && !host.is_offline() &&
            std::ranges::count(Remotes::drivers, host.driver) != 0)
            asked.push_back(&host);
    }
    const auto forecasts = ask_hosts(asked, settings, payload);
    constexpr std::string_view start = "{:<20} {:>10} {:>12}  ";
    constexpr std::string_view after = "{:>10} {:>12}\n";
    std::string text = fmt::format(start, "HOST", "CPUS TODAY", "MEMORY TODAY") +
                       fmt::format(after, "CPUS AFTER", "MEMORY AFTER");
    for (const auto& host : hosts) {
        text += fmt::format(start, printable(host.name), static_cast<double>(host.total_cpu) / 100,
                            human(host.total_memory));
        const auto found = forecasts.find(host.id);
        if (found == forecasts.end()) {
            const bool leaves = host.is_ours() && !canary.includes(host.name);
            text += leaves ? fmt::format("the stock totals, and ISOLCPUS \"{}\"\n", before.of(host).commas())
                    : host.is_offline() ? "unknown, since it is offline\n"
                                        : "unchanged\n";
            continue;
        }
        const Forecast& forecast = found->second;
        text +=
            forecast.failure.empty()
                ? fmt::format(after, static_cast<double>(forecast.cpu) / 100, human(forecast.memory))
                : printable("unknown, since it cannot be reached or its probe fails: " + forecast.failure) +
                      '\n';
        for (const auto& surprise : surprises_on(host, forecast)) text += "  " + printable(surprise) + '\n';
    }
    return text + '\n';
}

}  // namespace sliceprobe

#include "slicectl/exec/claim.hpp"

#include <fmt/format.h>
#include <set>

#include "base/id_list.hpp"
#include "base/quoting.hpp"
#include "parsers/kernel/topology.hpp"
#include "slicectl/system/self.hpp"

namespace sliceprobe {
namespace {

/// What shows whose a process is.
struct Traces {
    std::uint64_t started = 0;
    std::string cgroups;
    std::string limits;
    std::optional<std::string> environment;  ///< With a NUL before each variable.
    std::optional<CpuSet> cpus;
};

std::optional<Traces> traces_of(const Task& process, std::uint64_t earliest) {
    const auto status = process.status();
    if (!status || status->ended || status->kernel_thread || status->id.started < earliest)
        return std::nullopt;
    Traces traces{.started = status->id.started,
                  .cgroups = process.read("cgroup").value_or(File{}).text,
                  .limits = process.read("limits").value_or(File{}).text,
                  .cpus = process.facts().value_or(TaskFacts{}).cpus};
    if (const auto file = process.read("environ"); file && !file->text.empty())
        traces.environment = '\0' + file->text;
    return traces;
}

bool belongs_to(const Traces& process, const Claim& claim) {
    if (process.started < claim.holder.started) return false;
    const auto has_variable = [&](const char* name, const std::string& value) {
        return process.environment && process.environment->find(fmt::format("{0}{1}={2}{0}", '\0', name,
                                                                            value)) != std::string::npos;
    };
    const std::string tag = claim.holder.tag();
    for (const char* end : {"\n", "/", ".scope"}) {
        if (process.cgroups.find('/' + tag + end) != std::string::npos) return true;
    }
    if (claim.marked) {
        return process.limits.find(fmt::format(" {} ", mark_of(claim.holder))) != std::string::npos ||
               has_variable(claim_variable, tag);
    }
    // Without a mark, a process is known by its CPUs and its variable.
    return process.cpus && (*process.cpus - claim.grant.cores).empty() &&
           (!process.environment || has_variable("EXCLUSIVE_CPUS", claim.grant.cpus.commas()));
}

// A daemon that forks meanwhile is in no single listing, so the listing is repeated until it has nothing new.
std::set<const Claim*> with_heirs(const FileSource& host, const std::vector<Claim>& orphaned) {
    std::set<const Claim*> inherited;
    std::set<pid_t> seen;
    for (int round = 0; round < 5 && inherited.size() < orphaned.size(); ++round) {
        const std::size_t known = seen.size();
        for (const pid_t pid : list_processes(host)) {
            const auto traces = seen.insert(pid).second
                                    ? traces_of(Task(host, pid), orphaned.back().holder.started)
                                    : std::nullopt;
            for (const auto& claim : orphaned) {
                if (traces && belongs_to(*traces, claim)) inherited.insert(&claim);
            }
        }
        if (seen.size() == known) break;
    }
    return inherited;
}

CpuSet legible_cpus(std::string_view text) {
    try {
        return typed_list<CpuSet>(text, {});
    } catch (const Error&) {
        return {};
    }
}

}  // namespace

std::string claim_text(const Claim& claim) {
    return fmt::format("{}\n{}\n{}\n{}\nmarked\n", claim.grant.cpus.ranges(), claim.grant.cores.ranges(),
                       printable(claim.pool), printable(claim.program));
}

std::optional<Claim> parse_claim(const ProcessId& holder, const File& file) {
    if (std::ranges::count(file.text, '\n') < 4) return std::nullopt;
    std::string_view rest = file.text;
    Claim claim{holder};
    claim.grant.cpus = typed_list<CpuSet>(take_line(rest), file.place(1));
    claim.grant.cores = typed_list<CpuSet>(take_line(rest), file.place(2));
    claim.pool = take_line(rest);
    claim.program = take_line(rest);
    claim.marked = take_line(rest) == "marked";
    if (claim.grant.cores.empty()) return std::nullopt;
    return claim;
}

Claim claim_in_doubt(const FileSource& host, const ProcessId& holder, std::string_view text) {
    const Task process(host, holder.pid);
    const CpuSet online = read_online_cpus(host);
    CpuSet cpus = legible_cpus(take_line(text));
    cpus = cpus | legible_cpus(take_line(text));
    const std::string environment = process.read("environ").value_or(File{}).text;
    for (std::string_view rest = environment; !rest.empty();) {
        if (auto value = take_until(rest, '\0'); take_until(value, '=') == "EXCLUSIVE_CPUS")
            cpus = cpus | legible_cpus(value);
    }
    for (const pid_t id : process.threads()) {
        const CpuSet tied = process.thread(id).facts().value_or(TaskFacts{}).cpus.value_or(online);
        if (!(online - tied).empty()) cpus = cpus | tied;
    }
    return {holder, "(a damaged claim)", process.facts().value_or(TaskFacts{}).name, {cpus, cpus}};
}

std::uint64_t mark_of(const ProcessId& holder) {
    constexpr unsigned pid_bits = 22;
    return std::uint64_t{1} << 62 | holder.started << pid_bits | static_cast<std::uint64_t>(holder.pid);
}

std::vector<Claim> standing_claims(const FileSource& host, std::vector<Claim> claims) {
    std::vector<Claim> standing;
    std::vector<Claim> orphaned;
    for (auto& claim : claims)
        (is_running(host, claim.holder) ? standing : orphaned).push_back(std::move(claim));

    // The latest first: an unmarked claim on the same cores had lapsed, and was only not ours to delete.
    std::ranges::sort(orphaned, std::greater{}, [](const Claim& claim) { return claim.holder.started; });
    const auto inherited = with_heirs(host, orphaned);
    for (const auto& claim : orphaned) {
        if (inherited.contains(&claim) &&
            (claim.marked || !(claim.grant.cores - taken_cores(standing)).empty()))
            standing.push_back(claim);
    }
    std::ranges::sort(standing, {}, [](const Claim& claim) { return claim.grant.cores.lowest(); });
    return standing;
}

CpuSet taken_cores(const std::vector<Claim>& claims) {
    std::vector<unsigned> cpus;
    for (const auto& claim : claims) std::ranges::copy(claim.grant.cores, std::back_inserter(cpus));
    return CpuSet(std::move(cpus));
}

}  // namespace sliceprobe

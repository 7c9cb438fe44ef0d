#include "parsers/exclusive/claim.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <csignal>
#include <filesystem>
#include <set>

#include "base/id_list.hpp"
#include "parsers/kernel/topology.hpp"

namespace sliceprobe {
namespace {

std::string only_the_mark(const File& limits) {
    for (std::string_view rest = limits.text; !rest.empty();) {
        if (const auto line = take_line(rest); line.starts_with("Max file locks")) return std::string(line);
    }
    return "";
}

// An environment holds secrets.
std::string only_our_variables(const File& environment) {
    std::string kept;
    for (std::string_view rest = environment.text; !rest.empty();) {
        const auto variable = take_until(rest, '\0');
        const auto name = variable.substr(0, variable.find('='));
        if (name == claim_variable || name == "EXCLUSIVE_CPUS") kept.append(variable).push_back('\0');
    }
    return kept;
}

// Most of a host's processes are the kernel's, and one file lists those. In a PID namespace, 2 is not
// kthreadd.
std::set<pid_t> children_of_kthreadd(const FileSource& host) {
    const Task kthreadd = Task(host, 2).thread(2);
    if (!kthreadd.status().value_or(ProcessStatus{}).kernel_thread) return {};
    const auto pids = parse_pids(kthreadd.read("children").value_or(File{}));
    return {pids.begin(), pids.end()};
}

// The claims whose holder has left a process behind. One listing of /proc can miss a daemon that forks and
// exits meanwhile, so the listing is repeated until it has nothing new.
std::set<const Claim*> with_heirs(const FileSource& host, const std::vector<Claim>& orphaned) {
    std::set<const Claim*> inherited;
    if (orphaned.empty()) return inherited;
    std::uint64_t earliest = UINT64_MAX;
    for (const auto& claim : orphaned) earliest = std::min(earliest, claim.holder.started);
    std::set<pid_t> seen = children_of_kthreadd(host);
    for (int round = 0; round < 5 && inherited.size() < orphaned.size(); ++round) {
        const std::size_t known = seen.size();
        for (const pid_t pid : list_processes(host)) {
            if (!seen.insert(pid).second) continue;
            const auto traces = traces_of(passing_look_at(host, pid), earliest);
            for (const auto& claim : orphaned) {
                if (traces && traces->show(claim)) inherited.insert(&claim);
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

// Every user can write in the folder, so a link there is never followed, and a bad file is no error.
std::optional<Claim> read_claim(const FileSource& host, const ProcessId& holder, const std::string& path) {
    File file{path, {}};
    try {
        if (!host.read_link(path)) {
            auto stored = host.read(path);
            if (!stored) return std::nullopt;
            file = std::move(*stored);
            if (auto claim = parse_claim(holder, file)) return claim;
        }
    } catch (const Error&) {
        // It counts as damaged.
    }
    if (!still_runs(host, holder)) return std::nullopt;
    Claim claim = claim_in_doubt(host, holder, file.text);
    return claim.grant.cores.empty() ? std::nullopt : std::optional(std::move(claim));
}

}  // namespace

std::optional<Claim> parse_claim(const ProcessId& holder, const File& file) {
    if (std::ranges::count(file.text, '\n') < 4) return std::nullopt;
    std::string_view rest = file.text;
    Claim claim{holder};
    claim.grant.cpus = typed_list<CpuSet>(take_line(rest), file.place(1));
    claim.grant.cores = typed_list<CpuSet>(take_line(rest), file.place(2));
    claim.pool = take_line(rest);
    claim.program = take_line(rest);
    if (claim.grant.cores.empty()) return std::nullopt;
    return claim;
}

Claim claim_in_doubt(const FileSource& host, const ProcessId& holder, std::string_view text) {
    const Task process(host, holder.pid);
    const CpuSet online = read_online_cpus(host);
    CpuSet cpus = legible_cpus(take_line(text));
    cpus = cpus | legible_cpus(take_line(text));
    const std::string environment = process.read("environ", only_our_variables).value_or(File{}).text;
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

bool Traces::show(const Claim& claim) const {
    if (id.started < claim.holder.started) return false;
    if (id.pid == claim.holder.pid && id.started == claim.holder.started) return true;
    const std::string tag = claim.holder.tag();
    for (const char* end : {"\n", "/", ".scope"}) {
        if (cgroups.find('/' + tag + end) != std::string::npos) return true;
    }
    return limits.find(fmt::format(" {} ", mark_of(claim.holder))) != std::string::npos ||
           environment.find(fmt::format("{0}{1}={2}{0}", '\0', claim_variable, tag)) != std::string::npos;
}

std::optional<Traces> traces_of(const Task& process, std::uint64_t earliest) {
    const auto status = process.status();
    if (!status || status->ended || status->kernel_thread || status->id.started < earliest)
        return std::nullopt;
    return Traces{status->id,
                  process.read("cgroup", [](const File& file) { return file.text; }).value_or(File{}).text,
                  process.read("limits", only_the_mark).value_or(File{}).text,
                  '\0' + process.read("environ", only_our_variables).value_or(File{}).text};
}

Task passing_look_at(const FileSource& host, pid_t pid) {
    const Task process(host, pid);
    const bool may_be_recorded = !host.is_live() && host.can_change();
    return may_be_recorded && process.thread(pid).status() ? process.thread(pid) : process;
}

bool still_runs(const FileSource& host, const ProcessId& process) {
    if (const auto status = Task(host, process.pid).status())
        return status->id.started == process.started && !status->ended;
    // Under hidepid= another user's process has no files, but a signal still finds it.
    return host.is_live() && (::kill(process.pid, 0) == 0 || errno == EPERM);
}

std::vector<Claim> standing_claims(const FileSource& host, std::vector<Claim> claims) {
    std::vector<Claim> standing;
    std::vector<Claim> orphaned;
    for (auto& claim : claims)
        (still_runs(host, claim.holder) ? standing : orphaned).push_back(std::move(claim));
    for (const Claim* claim : with_heirs(host, orphaned)) standing.push_back(*claim);
    std::ranges::sort(standing, {}, [](const Claim& claim) { return claim.grant.cores.lowest(); });
    return standing;
}

// `FileSource::list` looks where each link leads, and fails at one that a user has pointed at itself.
std::vector<std::string> list_claims(const FileSource& host, const std::string& folder) {
    if (!host.is_live()) return host.list(folder, Entries::files);
    std::vector<std::string> names;
    if (!is_folder(folder)) return names;
    for (const auto& entry : std::filesystem::directory_iterator(folder))
        names.push_back(entry.path().filename());
    return names;
}

std::vector<Claim> read_claims(const FileSource& host, const std::string& folder,
                               const std::optional<CpuSet>& touching) {
    std::vector<Claim> claims;
    for (const auto& name : list_claims(host, folder)) {
        const auto holder = ProcessId::from_tag(name);
        auto claim =
            holder ? read_claim(host, *holder, std::filesystem::absolute(folder) / name) : std::nullopt;
        if (claim && (!touching || !(claim->grant.cores & *touching).empty()))
            claims.push_back(std::move(*claim));
    }
    return standing_claims(host, std::move(claims));
}

CpuSet taken_cores(const std::vector<Claim>& claims) {
    std::vector<unsigned> cpus;
    for (const auto& claim : claims) std::ranges::copy(claim.grant.cores, std::back_inserter(cpus));
    return CpuSet(std::move(cpus));
}

}  // namespace sliceprobe

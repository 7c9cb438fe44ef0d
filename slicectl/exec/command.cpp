#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cstdlib>

#include "base/quoting.hpp"
#include "base/write.hpp"
#include "slicectl/commands.hpp"
#include "slicectl/exec/affinity.hpp"
#include "slicectl/exec/claim.hpp"
#include "slicectl/exec/join.hpp"
#include "slicectl/exec/launch.hpp"
#include "slicectl/exec/placement.hpp"
#include "slicectl/system/self.hpp"

namespace sliceprobe {
namespace {

constexpr std::array exec_options{
    OptionSpec{"slice", "NAME", "run in a group of its own in this slice"},
    OptionSpec{"initial", "LIST", "CPUs to be on before joining the slice"},
    OptionSpec{"final", "LIST",
               "CPUs to run the command on (default: the pool's, or the cgroup's whole cpuset)"},
    OptionSpec{"quota", "CPUS", "hold the group to this much CPU time, such as 5.5"},
    OptionSpec{"pools", "FILE", "CPU-Pooler's YAML file"},
    OptionSpec{"pool", "NAME", "take the CPUs from this pool"},
    OptionSpec{"count", "N", "exclusive cores to take from the slice, or from the pool (default 1 there)"},
    OptionSpec{"threads", "POLICY", "singleThreaded or multiThreaded, over the pool's own"},
    OptionSpec{"node", "N", "take them from this NUMA node"},
    OptionSpec{"vm-slice", "NAME", "keep the command off this slice's CPUs (default machine.slice)"},
    OptionSpec{"claims", "DIR", "where exclusive cores are claimed (default /run/lock/sliceprobe)"},
    OptionSpec{"dry-run", nullptr, "print the steps and variables, and change nothing"},
    OptionSpec{"root", "PATH", "with --dry-run: a folder or a recording of a host"},
};

using Variables = std::vector<std::pair<const char*, std::string>>;

Variables variables_of(const Placement& placement) {
    if (!placement.pool) return {};
    Variables variables{{"CPU_POOLS", std::string(name_of(*placement.pool))}};
    if (placement.pool == PoolType::exclusive)
        variables.emplace_back("EXCLUSIVE_CPUS", placement.grant.cpus.commas());
    if (placement.pool == PoolType::shared)
        variables.emplace_back("SHARED_CPUS", placement.grant.cpus.commas());
    return variables;
}

void set_final(pid_t pid, const Placement& placement) {
    if (placement.final) {
        set_affinity(pid, *placement.final, placement.pool ? "--pool" : "--final");
    } else {
        reset_affinity(pid);
    }
}

// On v2 a cpuset that its parent cannot serve gets all of the parent's CPUs, with no error.
void require_cpuset(pid_t pid, const CpuSet& cpus) {
    reset_affinity(pid);
    if (const CpuSet allowed = affinity_of(pid).value_or(CpuSet{}); allowed != cpus) {
        throw Error(fmt::format("the command's cgroup has CPU {} after its cpuset was set to {}",
                                allowed.ranges(), cpus.ranges()));
    }
}

// What this process's own cgroup allows is found by trying, which ends with the process.
std::string rehearsal(const Placement& placement, const std::vector<std::string>& command, bool live) {
    if (live && placement.initial) set_affinity(0, *placement.initial, "--initial");
    if (live && !placement.group) set_final(0, placement);

    Variables lines;
    if (placement.initial) lines.emplace_back("INITIAL", placement.initial->ranges());
    if (const auto& group = placement.group) {
        lines.emplace_back("SLICE", group->slice.text());
        lines.emplace_back("GROUP", group->kind());
        if (const auto& quota = group->limits.quota)
            lines.emplace_back("QUOTA", fmt::to_string(static_cast<double>(*quota) / 1e6));
        if (group->limits.cpuset) lines.emplace_back("CPUSET", placement.grant.cpus.ranges());
    }
    const CpuSet whole = placement.within ? *placement.within : affinity_of(0).value_or(CpuSet{});
    lines.emplace_back("FINAL", placement.final.value_or(whole).ranges());
    std::ranges::move(variables_of(placement), std::back_inserter(lines));
    std::vector<std::string> words;
    std::ranges::transform(command, std::back_inserter(words), shell_word);
    lines.emplace_back("COMMAND", fmt::to_string(fmt::join(words, " ")));

    std::string text;
    for (const auto& [name, value] : lines) text += fmt::format("{}={}\n", name, printable(value));
    return text;
}

// A workload may tie its own processes to its own cores.
void keep_off_claims(Placement& placement, const ExecRequest& request, const FileSource& host,
                     const std::string& folder) {
    const CpuSet wanted = placement.final.value_or(request.slice ? *placement.within : CpuSet{});
    if (wanted.empty()) return;
    for (const auto& claim : read_claims(host, folder, wanted)) {
        const auto own = host.is_live() ? traces_of(Task(host, ::getpid())) : std::nullopt;
        if (own && own->show(claim)) continue;
        const auto text = fmt::format(
            "{}: CPU {} is on an exclusive core that {} holds from {}; see 'slicectl pools'",
            placement.origin(request), (wanted & claim.grant.cores).ranges(), claim.program, claim.pool);
        if (placement.final) throw Error(text);
        placement.warnings.push_back(text);
    }
}

// With no CPUs to check it reads no file.
Placement place_and_claim(const CommandLine& line, const std::string& program) {
    const ExecRequest request = parse_exec_request(line);
    if (!request.slice && !request.pools && !request.final && !line.has("root"))
        return place(request, {}, {});
    const auto source = open_root(line.value("root").value_or("/"));
    const ExecFacts facts = read_exec_facts(request, *source, source->is_live() ? ::getpid() : 0);
    const FileSource& claimed_on = line.has("claims") ? live_host() : *source;
    const std::string folder = line.value("claims").value_or(default_claims_folder);
    Placement placement;
    if (!request.is_exclusive()) {
        placement = place(request, facts, {});
        keep_off_claims(placement, request, claimed_on, folder);
    } else if (line.has("dry-run")) {
        placement = place(request, facts, taken_cores(read_claims(claimed_on, folder)));
    } else {
        make_claim(folder, [&](const CpuSet& taken) {
            placement = place(request, facts, taken);
            return Claim{.pool = placement.pool_name, .program = program, .grant = placement.grant};
        });
    }
    return placement;
}

int run_exec(const CommandLine& line, const std::vector<std::string>& command) {
    if (command.empty()) throw Error("a command is required, after --");
    const Placement placement = place_and_claim(line, command.front());
    for (const auto& warning : placement.warnings) complain("slicectl", "warning: " + warning);
    if (line.has("dry-run")) {
        print(rehearsal(placement, command, line.value("root").value_or("/") == "/"));
        return 0;
    }
    if (placement.initial) set_affinity(0, *placement.initial, "--initial");
    if (placement.group && !is_joined(*placement.group)) {
        while_asleep([&, self = this_process()] {
            join_group(*placement.group, self, placement.grant.cpus);
            if (placement.group->limits.cpuset) require_cpuset(self.pid, placement.grant.cpus);
            set_final(self.pid, placement);
        });
    } else {
        set_final(0, placement);
    }
    if (placement.pool) {
        ::unsetenv("EXCLUSIVE_CPUS");
        ::unsetenv("SHARED_CPUS");
    }
    for (const auto& [name, value] : variables_of(placement)) ::setenv(name, value.c_str(), 1);
    return become(command);
}

}  // namespace

const Subcommand exec_command{
    "exec",
    "run a host workload on its own CPUs",
    "slicectl exec [OPTIONS] -- COMMAND [ARGUMENT...]",
    "  slicectl exec --slice pollers.slice --count 2 -- testpmd\n"
    "  slicectl exec --final 2-3 -- fio job.fio\n"
    "  slicectl exec --slice storage.slice --initial 0 --quota 5.5 -- ceph-osd -f\n"
    "  slicectl exec --pools pools.yaml --pool exclusive_dpdk --count 2 -- testpmd\n"
    "\nExit status: the command's; 125 for our own failures, 126 if it cannot be\n"
    "executed, 127 if it is not found.\n",
    exec_options,
    run_exec};

}  // namespace sliceprobe

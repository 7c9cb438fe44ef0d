#include <fmt/format.h>

#include <unistd.h>
#include <array>

#include "base/id_list.hpp"
#include "base/write.hpp"
#include "slicectl/commands.hpp"
#include "slicectl/exec/claim.hpp"
#include "slicectl/exec/placement.hpp"
#include "slicectl/exec/pool_file.hpp"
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

void refuse_lone_options(const CommandLine& line) {
    for (const auto& [option, needed] :
         {std::pair{"quota", "slice"}, {"root", "dry-run"}, {"pool", "pools"}, {"pools", "pool"}}) {
        if (line.has(option) && !line.has(needed))
            throw Error(fmt::format("--{} needs --{}", option, needed));
    }
    if (line.has("pool") || (line.has("slice") && line.has("count"))) return;
    if (line.has("count")) throw Error("--count needs --slice or --pool");
    for (const char* option : {"threads", "node"}) {
        if (line.has(option)) throw Error(fmt::format("--{} needs --pool, or --slice and --count", option));
    }
}

std::optional<CpuSet> list_option(const CommandLine& line, const std::string& name) {
    const auto text = line.value(name);
    if (!text) return std::nullopt;
    const std::string option = "--" + name;
    auto cpus = typed_list<CpuSet>(*text, {option});
    if (cpus.empty()) throw Error({option}, *text, "names no CPU");
    return cpus;
}

std::optional<std::uint64_t> quota_option(const CommandLine& line) {
    const auto text = line.value("quota");
    if (!text) return std::nullopt;
    const auto microseconds = parse_decimal(*text, 1'000'000, {"--quota"}).rounded_down;
    if (microseconds < 10'000 || microseconds > std::uint64_t{1'000'000} * CpuSet::max_id) {
        throw Error({"--quota"}, *text, "must be from 0.01 to 65535 CPUs");
    }
    return microseconds;
}

ExecRequest parse_exec_request(const CommandLine& line) {
    refuse_lone_options(line);
    ExecRequest request{.initial = list_option(line, "initial"),
                        .final = list_option(line, "final"),
                        .slice = line.value("slice"),
                        .quota = quota_option(line),
                        .pool = line.value("pool").value_or(""),
                        .vm_slice = line.value("vm-slice")};
    auto& [count, threads, node] = request.from_pool;
    if (const auto text = line.value("count")) {
        count = parse_unsigned(*text, {"--count"}, CpuSet::max_id);
        if (count == 0) throw Error({"--count"}, *text, "must be at least 1");
    }
    if (const auto text = line.value("threads")) threads = parse_threads(*text, {"--threads"});
    if (const auto text = line.value("node")) node = parse_unsigned(*text, {"--node"}, NodeSet::max_id);
    if (const auto path = line.value("pools")) request.pools = read_pools_file(*path);
    return request;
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

// A request that names no slice, pool or final CPUs has nothing to check, so no file is read for it.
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
    if (!line.has("dry-run")) return launch(placement, command);
    print(rehearse(placement, command, line.value("root").value_or("/") == "/"));
    return 0;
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

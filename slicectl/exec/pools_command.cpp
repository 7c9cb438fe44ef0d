#include <fmt/format.h>

#include <array>

#include "base/quoting.hpp"
#include "base/write.hpp"
#include "model/exclusive/breaches.hpp"
#include "parsers/exclusive/holdings.hpp"
#include "parsers/host.hpp"
#include "slicectl/commands.hpp"
#include "slicectl/exec/pool_check.hpp"
#include "slicectl/exec/pool_file.hpp"
#include "slicectl/system/self.hpp"

namespace sliceprobe {
namespace {

constexpr std::array pools_options{
    OptionSpec{"pools", "FILE", "CPU-Pooler's YAML file, to check it and show what is free"},
    OptionSpec{"slice", "NAME", "show this slice's free cores, or check the file's pools against it"},
    OptionSpec{"vm-slice", "NAME", "the slice that pools must keep off (default machine.slice)"},
    OptionSpec{"claims", "DIR", "where exclusive cores are claimed (default /run/lock/sliceprobe)"},
    OptionSpec{"root", "PATH", "read a folder or a recording instead of this host"},
};

// On a host that is not divided, every process may run on every core.
constexpr std::size_t most_intruders_named = 20;

std::string pool_table(const CommandLine& line, const FileSource& source, const CpuSet& taken) {
    ExecRequest request{.slice = line.value("slice"), .vm_slice = line.value("vm-slice")};
    if (const auto path = line.value("pools")) request.pools = read_pools_file(*path);
    if (!request.pools) request.from_pool.count = 1;
    const ExecFacts facts = read_cpu_facts(request, source);
    for (const auto& warning : check_pools(request.pools.value_or(CpuPools{}), facts))
        complain("slicectl", "warning: " + warning);

    constexpr std::string_view columns = "{:<23} {:<10} {:<20} {}\n";
    std::string text = fmt::format(columns, "POOL", "TYPE", "CPUS", "FREE");
    const CpuSet held = whole_cores(facts.topology, taken);
    for (const auto& pool : request.pools ? request.pools->pools : std::vector{pool_of_slice(facts)}) {
        const auto free = (pool.cpus - held).ranges();
        text += fmt::format(columns, printable(pool.name), name_of(pool.type), pool.cpus.ranges(),
                            free.empty() ? "none" : free);
    }
    return text;
}

std::string holder_table(const std::vector<Holding>& holdings) {
    if (holdings.empty()) return "No exclusive cores are held.\n";
    constexpr std::string_view columns = "{:<23} {:<10} {:<20} {:<23} {}";
    std::string text = fmt::format(columns, "HELD FROM", "PID", "CPUS", "COMMAND", "UNIT") + '\n';
    for (const auto& holding : holdings) {
        std::string row =
            fmt::format(columns, printable(holding.pool), holding.process, holding.grant.cpus.commas(),
                        printable(holding.program), printable(unit_holding(holding.cgroup)));
        row.erase(row.find_last_not_of(' ') + 1);
        text += row + '\n';
    }
    return text;
}

std::string breach_list(const FileSource& source, const std::vector<Holding>& holdings) {
    if (holdings.empty()) return "";
    const Host host = read_host(source, "/");
    std::string text;
    for (const auto& [evidence, cure] :
         breaches_of(holdings, host.topology, host.applied, most_intruders_named))
        text += fmt::format("\n{}.\n  {}\n", printable(evidence), printable(cure));
    return text;
}

int run_pools(const CommandLine& line, const std::vector<std::string>& /*command*/) {
    const auto source = open_root(line.value("root").value_or("/"));
    const auto folder = line.value("claims");
    if (folder && !is_folder(*folder)) throw Error({*folder}, "the folder of claims is absent");
    const FileSource& claimed_on = folder ? live_host() : *source;
    const auto claims = read_claims(claimed_on, folder.value_or(default_claims_folder));
    const std::string pools =
        line.has("pools") || line.has("slice") ? pool_table(line, *source, taken_cores(claims)) + '\n' : "";
    std::vector<Holding> holdings;
    claimed_on.settle([&] { holdings = read_holdings(claimed_on, claims); });
    print(pools + holder_table(holdings) + breach_list(claimed_on, holdings));
    return 0;
}

}  // namespace

const Subcommand pools_command{"pools",
                               "show who holds which exclusive cores",
                               "slicectl pools [OPTIONS]",
                               "  slicectl pools\n"
                               "  slicectl pools --slice pollers.slice\n"
                               "  slicectl pools --pools pools.yaml\n",
                               pools_options,
                               run_pools};

}  // namespace sliceprobe

#include "slicectl/exec/pool_file.hpp"

#include <fmt/format.h>

#include <array>

#include "base/quoting.hpp"
#include "base/write.hpp"
#include "parsers/host.hpp"
#include "slicectl/commands.hpp"
#include "slicectl/exec/claims.hpp"

namespace sliceprobe {
namespace {

constexpr std::array pools_options{
    OptionSpec{"pools", "FILE", "CPU-Pooler's YAML file, to check it and show what is free"},
    OptionSpec{"claims", "DIR", "where exclusive cores are claimed (default /run/lock/sliceprobe)"},
    OptionSpec{"root", "PATH", "check the file against a folder or a recording of a host"},
};

constexpr std::string_view columns = "{:<23} {:<10} {:<20} {}\n";

std::string pool_table(const CpuPools& pools, const Topology& topology, const CpuSet& taken) {
    std::string text = fmt::format(columns, "POOL", "TYPE", "CPUS", "FREE");
    const CpuSet held = whole_cores(topology, taken);
    for (const auto& pool : pools.pools) {
        const auto free = (pool.cpus - held).ranges();
        text += fmt::format(columns, printable(pool.name), name_of(pool.type), pool.cpus.ranges(),
                            free.empty() ? "none" : free);
    }
    return text;
}

std::string claim_table(const std::vector<Claim>& claims) {
    if (claims.empty()) return "No exclusive cores are held.\n";
    std::string text = fmt::format(columns, "HELD FROM", "PID", "CPUS", "COMMAND");
    for (const auto& claim : claims) {
        text += fmt::format(columns, printable(claim.pool), claim.holder.pid, claim.grant.cpus.commas(),
                            printable(claim.program));
    }
    return text;
}

int run_pools(const CommandLine& line, const std::vector<std::string>& /*command*/) {
    const auto source = open_root(line.value("root").value_or("/"));
    const auto folder = line.value("claims");
    if (folder && !is_folder(*folder)) throw Error({*folder}, "the folder of claims is absent");
    const auto claims = source->is_live() || folder ? read_claims(folder.value_or(default_claims_folder))
                                                    : std::vector<Claim>{};
    const CpuSet taken = taken_cores(claims);
    std::string text = claim_table(claims);
    if (const auto path = line.value("pools")) {
        const CpuPools pools = read_pools_file(*path);
        const Topology topology = read_host(*source, "/").topology;
        validate(pools, topology);
        text = pool_table(pools, topology, taken) + '\n' + text;
    }
    print(text);
    return 0;
}

}  // namespace

const Subcommand pools_command{"pools",
                               "show who holds which exclusive cores",
                               "slicectl pools [OPTIONS]",
                               "  slicectl pools\n  slicectl pools --pools pools.yaml\n",
                               pools_options,
                               run_pools};

}  // namespace sliceprobe

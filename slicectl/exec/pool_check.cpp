#include "slicectl/exec/pool_check.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "slicectl/exec/pool_file.hpp"

namespace sliceprobe {
namespace {

// Other slices may share the CPUs of system.slice, which is where services run unless they are moved.
std::string slice_holding(const CpuPool& pool, const Facts& facts) {
    std::string found;
    for (const auto& group : facts.around.neighbours) {
        const bool holds = group.cpus != facts.host.topology.online && (pool.cpus - group.cpus).empty();
        if (holds && (found.empty() || group.path.name() == "system.slice")) found = group.path.name();
    }
    return found;
}

ExecFacts exec_facts_of(const Facts& facts, const std::string& slice) {
    const CpuSet& online = facts.host.topology.online;
    ExecFacts exec{.online = online,
                   .vm_slice = std::string(default_vm_slice),
                   .vm_cpus = allowed_cpus(facts.host),
                   .topology = facts.host.topology,
                   .system_cpus = {online.lowest()}};
    if (const Group* group = facts.around.top_group(slice)) exec.within = group->cpus;
    if (const Group* system = facts.around.top_group("system.slice");
        system != nullptr && system->cpus != online)
        exec.system_cpus = exec.system_cpus | system->cpus;
    return exec;
}

/// What `exec` would say to a workload that asks for all of a pool.
struct PoolVerdict {
    std::string refusal;
    std::vector<std::string> warnings;
};

PoolVerdict judge_pool(const CpuPool& pool, const ExecFacts& facts) {
    ExecRequest request{.pools = CpuPools{.pools = {pool}}, .pool = pool.name};
    if (pool.type == PoolType::exclusive) request.from_pool.count = pool.cpus.size();
    try {
        return {.warnings = place(request, facts, {}).warnings};
    } catch (const Error& error) {
        return {.refusal = error.what()};
    }
}

}  // namespace

// A default pool is for workloads outside the slice, so it need not lie within that.
std::vector<std::string> check_pools(const CpuPools& pools, const ExecFacts& facts) {
    ExecFacts without_slice = facts;
    without_slice.within.reset();
    std::vector<std::string> refusals;
    std::vector<std::string> warnings;
    for (const auto& pool : pools.pools) {
        auto verdict = judge_pool(pool, pool.type == PoolType::ordinary ? without_slice : facts);
        if (!verdict.refusal.empty()) refusals.push_back(std::move(verdict.refusal));
        std::ranges::move(verdict.warnings, std::back_inserter(warnings));
    }
    if (!refusals.empty()) throw Error({pools.file}, fmt::to_string(fmt::join(refusals, "; ")));
    return warnings;
}

std::vector<std::string> pools_broken_by_layout(const FileSource& host, const Facts& before,
                                                const Facts& after) {
    CpuPools pools;
    try {
        const auto file = host.read_up_to(default_pools_file, pools_size_limit);
        if (file) pools = parse_pools(*file);
    } catch (const Error& error) {
        return {fmt::format("The pools were not checked against this layout: {}.", error.what())};
    }
    std::vector<std::string> warnings;
    for (const auto& pool : pools.pools) {
        const std::string slice = slice_holding(pool, before);
        const PoolVerdict now = judge_pool(pool, exec_facts_of(before, slice));
        const PoolVerdict then = judge_pool(pool, exec_facts_of(after, slice));
        if (then.refusal.empty() && (then.warnings.empty() || then.warnings == now.warnings)) continue;
        const Group* home = after.around.top_group(slice);
        warnings.push_back(fmt::format(
            "Pool {} of {} does not fit this layout: {}. Change its CPUs{}.", pool.name, default_pools_file,
            then.refusal.empty() ? then.warnings.front() : then.refusal,
            home == nullptr || !home->sets_cpuset()
                ? ""
                : fmt::format(" to those of {}, which would have {}", slice, home->cpus.ranges())));
    }
    return warnings;
}

}  // namespace sliceprobe

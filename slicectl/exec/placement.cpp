#include "slicectl/exec/placement.hpp"

#include <fmt/format.h>

#include "parsers/host.hpp"
#include "parsers/kernel/topology.hpp"

namespace sliceprobe {
namespace {

void require_within(std::string_view what, const std::optional<CpuSet>& cpus,
                    const std::optional<CpuSet>& bounds, std::string_view bounds_name) {
    if (!cpus || !bounds) return;
    if (const CpuSet outside = *cpus - *bounds; !outside.empty()) {
        throw Error({what}, fmt::format("CPU {} is not among {} ({})", outside.ranges(), bounds_name,
                                        bounds->ranges()));
    }
}

// Where the VMs have every CPU, there is nowhere else to go. An exclusive pool has a stricter rule of its
// own.
Placement kept_from_vms(Placement placement, const ExecRequest& request, const ExecFacts& facts) {
    const CpuSet theirs = placement.final.value_or(CpuSet{}) & facts.vm_cpus;
    if (theirs.empty() || facts.vm_cpus == facts.topology.online || facts.joins_vms) return placement;
    const auto text =
        fmt::format("{}: CPU {} is in {}, where VMs run", request.final ? "--final" : "pool " + request.pool,
                    theirs.ranges(), facts.vm_slice);
    // CPU-Pooler's default pool is for whatever has no place of its own.
    if (request.final || placement.pool != PoolType::ordinary) throw Error(text);
    placement.warning = text;
    return placement;
}

}  // namespace

ExecFacts read_exec_facts(const ExecRequest& request, const FileSource& source, pid_t caller) {
    ExecFacts facts{.online = read_online_cpus(source)};
    if (request.slice) {
        const Host host = read_host(source, *request.slice);
        facts.group = plan_group(source, host.slice, request.quota, caller);
        facts.within = allowed_cpus(host);
    } else if (!source.is_live()) {
        facts.within = facts.online;
    }
    if (!request.pools && !request.final) return facts;
    // With no cgroups there is no slice of VMs to keep away from.
    const bool has_vm_slice = !read_cgroup_tree(source).all().empty();
    facts.vm_slice = request.vm_slice.value_or(std::string(has_vm_slice ? default_vm_slice : "/"));
    const Host host = read_host(source, facts.vm_slice);
    facts.topology = host.topology;
    facts.vm_cpus = allowed_cpus(host);
    facts.joins_vms = facts.group && host.slice.path.holds(facts.group->slice);
    return facts;
}

Placement place(const ExecRequest& request, const ExecFacts& facts, const CpuSet& taken) {
    require_within("--initial", request.initial, facts.online, "the online CPUs");
    require_within("--final", request.final, facts.online, "the online CPUs");
    if (request.slice)
        require_within("--final", request.final, facts.within, "the CPUs of " + *request.slice);
    Placement placement{
        .initial = request.initial, .group = facts.group, .final = request.final, .within = facts.within};
    if (!request.pools) return kept_from_vms(std::move(placement), request, facts);

    const CpuPool& pool = request.pools->named(request.pool);
    validate(*request.pools, facts.topology);
    keep_from_vms(pool, facts.topology, facts.vm_cpus, facts.vm_slice);
    placement.pool = pool.type;
    placement.grant = grant_from(pool, request.from_pool, facts.topology, taken);
    require_within("--final", request.final, placement.grant.cpus, "the CPUs from the pool");
    require_within("pool " + pool.name, placement.grant.cpus, facts.within, "the slice's CPUs");
    if (!placement.final) placement.final = placement.grant.cpus;
    return kept_from_vms(std::move(placement), request, facts);
}

}  // namespace sliceprobe

#include "slicectl/exec/placement.hpp"

#include <fmt/format.h>

#include "base/id_list.hpp"
#include "model/host/host.hpp"
#include "parsers/cgroup/controllers.hpp"
#include "parsers/cgroup/slice.hpp"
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

// `read_host` would also read the topology, whose time grows with the number of CPUs.
std::pair<Slice, CpuSet> read_slice_and_cpus(const FileSource& source, const CgroupTree& tree,
                                             const CpuSet& online, const std::string& name) {
    Host host{.topology = {.online = online}};
    source.settle([&] { host.slice = read_slice(source, tree, host.topology, name); });
    return {host.slice, allowed_cpus(host)};
}

// On v1 a CPU is balanced if a cpuset that has it says so. On v2 the nearest partition decides.
bool balances_load(const FileSource& source, const std::optional<Hierarchy>& cpuset,
                   const CgroupPath& slice) {
    if (!cpuset) return true;
    bool balanced = cpuset->is_v2();
    for (const auto& level : cpuset->levels(source, slice)) {
        const Controller group(source, cpuset, level.path);
        if (!cpuset->is_v2()) {
            balanced = balanced || group.balances_load().value_or(true);
        } else if (const auto partition = group.partition()) {
            balanced = partition->value == "root" || (balanced && partition->value != "isolated");
        }
    }
    return balanced;
}

// The kernel's own work and most interrupts are on the lowest CPU, however the host is divided.
CpuSet read_system_cpus(const FileSource& source, const CgroupTree& tree, const CpuSet& online) {
    CpuSet cpus{online.lowest()};
    if (!tree.cpuset || !tree.cpuset->top.is_root()) return cpus;
    for (const char* name : {"system.slice", "user.slice"}) {
        const CpuSet own = Controller(source, tree.cpuset, CgroupPath().child(name)).own_cpus();
        if (!(online - own).empty()) cpus = cpus | own;
    }
    return cpus;
}

// Where the VMs have every CPU, there is nowhere else to go. An exclusive pool has `keep_from_vms` too.
void keep_list_from_vms(Placement& placement, const ExecRequest& request, const ExecFacts& facts) {
    const CpuSet theirs = placement.final.value_or(CpuSet{}) & facts.vm_cpus;
    if (theirs.empty() || facts.vm_cpus == facts.online || facts.joins_vms) return;
    const auto text = fmt::format("{}: CPU {} is in {}, where VMs run", placement.origin(request),
                                  theirs.ranges(), facts.vm_slice);
    // CPU-Pooler's default pool is for whatever has no place of its own.
    if (request.final || placement.pool != PoolType::ordinary) throw Error(text);
    placement.warnings.push_back(text);
}

void warn_of_no_balancing(Placement& placement, const ExecRequest& request, const ExecFacts& facts) {
    const CpuSet cpus = placement.final.value_or(request.slice ? *facts.within : CpuSet{});
    if (cpus.size() < 2 || (cpus & facts.unbalanced).empty()) return;
    placement.warnings.push_back(fmt::format(
        "{}: CPU {} is isolated from load balancing, so threads that do not pin themselves may all stay on "
        "one CPU",
        placement.origin(request), (cpus & facts.unbalanced).ranges()));
}

// Where the workload cannot get a cpuset, a pool from a file still runs it, as CPU-Pooler does. A slice that
// serves as a pool refuses it.
void check_exclusive(Placement& placement, const ExecRequest& request, const ExecFacts& facts) {
    if (const CpuSet shared = placement.grant.cores & facts.system_cpus; !shared.empty()) {
        placement.warnings.push_back(
            fmt::format("pool {}: the system's services and interrupts also run on CPU {}",
                        placement.pool_name, shared.ranges()));
    }
    std::string hindrance = facts.group ? facts.group->no_cpuset : "";
    if (!request.slice && facts.under_systemd)
        hindrance = "that needs --slice, and Slice= in a service's unit";
    if (hindrance.empty()) return;
    if (request.slice_is_pool()) throw Error("cannot set a cpuset: " + hindrance);
    placement.warnings.push_back(
        fmt::format("no cpuset keeps the command on CPU {}: {}", placement.grant.cpus.ranges(), hindrance));
}

}  // namespace

std::string Placement::origin(const ExecRequest& request) const {
    if (request.final) return "--final";
    return pool ? "pool " + pool_name : request.slice.value_or("");
}

ExecFacts read_cpu_facts(const ExecRequest& request, const FileSource& source) {
    ExecFacts facts{.online = read_online_cpus(source)};
    if (!request.final || request.final->size() > 1)
        facts.unbalanced =
            kernel_list<CpuSet>(source.read("/sys/devices/system/cpu/isolated").value_or(File{}));
    const CgroupTree tree = read_cgroup_tree(source);
    if (request.slice) {
        std::tie(facts.slice, facts.within) =
            read_slice_and_cpus(source, tree, *facts.online, *request.slice);
        if (!balances_load(source, tree.cpuset, facts.slice->path)) facts.unbalanced = *facts.within;
    } else if (!source.is_live()) {
        facts.within = facts.online;
    }
    if (!request.pools && !request.final && !request.slice_is_pool()) return facts;
    // With no cgroups there is no slice of VMs to keep away from.
    facts.vm_slice = request.vm_slice.value_or(std::string(tree.all().empty() ? "/" : default_vm_slice));
    const auto [vm_slice, vm_cpus] = read_slice_and_cpus(source, tree, *facts.online, facts.vm_slice);
    facts.vm_cpus = vm_cpus;
    facts.joins_vms = facts.slice && vm_slice.path.holds(facts.slice->path);
    if (!request.pools && !request.slice_is_pool()) return facts;
    source.settle([&] { facts.topology = read_topology(source); });
    if (request.pools) validate(*request.pools, facts.topology);
    facts.system_cpus = read_system_cpus(source, tree, facts.topology.online);
    return facts;
}

ExecFacts read_exec_facts(const ExecRequest& request, const FileSource& source, pid_t caller) {
    ExecFacts facts = read_cpu_facts(request, source);
    if (facts.slice) {
        facts.group = plan_group(source, *facts.slice, {request.is_exclusive(), request.quota}, caller);
    } else if (request.is_exclusive()) {
        facts.under_systemd = source.is_live() && source.has_folder("/run/systemd/system");
    }
    return facts;
}

CpuPool pool_of_slice(const ExecFacts& facts) {
    const CpuSet& online = facts.topology.online;
    const CpuSet theirs = facts.system_cpus | (facts.vm_cpus == online ? CpuSet{} : facts.vm_cpus);
    CpuPool pool = pool_of_cores(facts.slice->path.name(), *facts.within - theirs, facts.topology);
    if (pool.cpus.empty() || *facts.within == online)
        throw Error(
            fmt::format("{} has no whole core apart from the system's and the VMs' (it has CPU {}); name a "
                        "slice that has 'cores' in the layout",
                        pool.name, facts.within->ranges()));
    return pool;
}

Placement place(const ExecRequest& request, const ExecFacts& facts, const CpuSet& taken) {
    require_within("--initial", request.initial, facts.online, "the online CPUs");
    require_within("--final", request.final, facts.online, "the online CPUs");
    if (request.slice)
        require_within("--final", request.final, facts.within, "the CPUs of " + *request.slice);
    Placement placement{request.initial, facts.group, request.final, facts.within};
    if (request.pools || request.slice_is_pool()) {
        const CpuPool pool = request.pools ? request.pools->named(request.pool) : pool_of_slice(facts);
        keep_from_vms(pool, facts.topology, facts.vm_cpus, facts.vm_slice);
        placement.pool = pool.type;
        placement.pool_name = pool.name;
        placement.grant = grant_from(pool, request.from_pool, facts.topology, taken);
        require_within("--final", request.final, placement.grant.cpus, "the CPUs from the pool");
        require_within("pool " + pool.name, placement.grant.cpus, facts.within, "the slice's CPUs");
        if (!placement.final) placement.final = placement.grant.cpus;
    }
    keep_list_from_vms(placement, request, facts);
    if (placement.pool == PoolType::exclusive) check_exclusive(placement, request, facts);
    warn_of_no_balancing(placement, request, facts);
    return placement;
}

}  // namespace sliceprobe

#include "slicectl/exec/cpu_pool.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.hpp"

namespace sliceprobe {
namespace {

void refuse_sibling_threads(const CpuPool& pool, const Topology& topology, const Place& place) {
    for (const auto& node : topology.nodes) {
        for (const auto& core : node.cores) {
            const CpuSet listed = core.cpus & pool.cpus;
            if (listed.size() < 2) continue;
            throw Error(place,
                        fmt::format("pool {} lists CPUs {}, which are threads of one core; list one thread "
                                    "of each, and use multiThreaded for the others",
                                    pool.name, listed.commas()));
        }
    }
}

// The listed thread of each free core, lowest first, from one node where they fit.
CpuSet pick_cores(const CpuPool& pool, const PoolRequest& request, const Topology& topology,
                  const CpuSet& usable) {
    const std::size_t count = request.count.value_or(1);
    if (usable.size() < count) {
        throw Error(fmt::format("pool {} has {} free cores{} ({}), and {} are wanted", pool.name,
                                usable.size(), request.node ? fmt::format(" on node {}", *request.node) : "",
                                usable.empty() ? "none" : usable.ranges(), count));
    }
    const auto lowest_of = [count](const CpuSet& cpus) {
        return CpuSet(std::vector<unsigned>(cpus.begin(), cpus.begin() + static_cast<std::ptrdiff_t>(count)));
    };
    for (const auto& node : topology.nodes) {
        if (const CpuSet local = node.cpus() & usable; local.size() >= count) return lowest_of(local);
    }
    return lowest_of(usable);
}

}  // namespace

const CpuPool& CpuPools::named(const std::string& name) const {
    const auto found = std::ranges::find(pools, name, &CpuPool::name);
    if (found != pools.end()) return *found;
    std::vector<std::string> names;
    std::ranges::transform(pools, std::back_inserter(names), &CpuPool::name);
    throw Error({file}, name, fmt::format("no such pool; there are: {}", fmt::join(names, ", ")));
}

CpuPool pool_of_cores(std::string name, const CpuSet& cpus, const Topology& topology) {
    std::vector<unsigned> first_threads;
    for (const auto& node : topology.nodes) {
        for (const auto& core : node.cores) {
            if ((core.cpus - cpus).empty()) first_threads.push_back(core.cpus.lowest());
        }
    }
    return {std::move(name), PoolType::exclusive, CpuSet(std::move(first_threads))};
}

std::string_view name_of(PoolType type) {
    if (type == PoolType::exclusive) return "exclusive";
    return type == PoolType::shared ? "shared" : "default";
}

void validate(const CpuPools& pools, const Topology& topology) {
    const Place place{pools.file};
    std::map<unsigned, const CpuPool*> owner;
    const CpuPool* shared = nullptr;
    for (const auto& pool : pools.pools) {
        if (pool.type == PoolType::shared && shared != nullptr)
            throw Error(place,
                        fmt::format("{} and {}: there can be one shared pool", shared->name, pool.name));
        if (pool.type == PoolType::shared) shared = &pool;
        const bool exclusive = pool.type == PoolType::exclusive;
        if (exclusive) refuse_sibling_threads(pool, topology, place);
        const CpuSet held = exclusive ? whole_cores(topology, pool.cpus) : pool.cpus;
        for (const unsigned cpu : held) {
            const CpuPool* other = owner.try_emplace(cpu, &pool).first->second;
            if (other == &pool) continue;
            const CpuSet both = held.where([&](unsigned id) { return owner[id] == other; });
            const bool listed = ((both - pool.cpus) | (both - other->cpus)).empty();
            throw Error(
                place, fmt::format("pools {} and {} overlap on CPU {}{}", other->name, pool.name,
                                   both.ranges(), listed ? "" : ", counting the siblings of exclusive CPUs"));
        }
    }
}

void keep_from_vms(const CpuPool& pool, const Topology& topology, const CpuSet& vm_cpus,
                   std::string_view vm_slice) {
    if (pool.type != PoolType::exclusive || vm_cpus == topology.online) return;
    const CpuSet theirs = whole_cores(topology, pool.cpus) & vm_cpus;
    if (theirs.empty()) return;
    throw Error(fmt::format("CPU {} of pool {} shares a core with CPU {} of {}, where VMs run",
                            (whole_cores(topology, theirs) & pool.cpus).ranges(), pool.name, theirs.ranges(),
                            vm_slice));
}

Grant grant_from(const CpuPool& pool, const PoolRequest& request, const Topology& topology,
                 const CpuSet& taken) {
    if (const CpuSet offline = pool.cpus - topology.online; !offline.empty()) {
        throw Error(
            fmt::format("CPU {} of pool {} is offline or does not exist", offline.ranges(), pool.name));
    }
    CpuSet usable = pool.cpus;
    if (request.node) {
        const auto node = std::ranges::find(topology.nodes, *request.node, &Node::id);
        if (node == topology.nodes.end())
            throw Error(fmt::format("--node {}: there is no such node", *request.node));
        usable = usable & node->cpus();
        if (usable.empty())
            throw Error(fmt::format("pool {} has no CPU on node {}", pool.name, *request.node));
    }
    if (pool.type != PoolType::exclusive) {
        if (request.count || request.threads) {
            throw Error(
                fmt::format("--count and --threads are for exclusive pools, and {} is not one", pool.name));
        }
        return {usable, {}};
    }
    const CpuSet listed = pick_cores(pool, request, topology, usable - whole_cores(topology, taken));
    const CpuSet cores = whole_cores(topology, listed);
    return {request.threads.value_or(pool.threads) == Threads::multi ? cores : listed, cores};
}

}  // namespace sliceprobe

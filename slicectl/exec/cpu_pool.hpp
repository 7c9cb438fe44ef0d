#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/exclusive/holding.hpp"
#include "model/host/topology.hpp"

namespace sliceprobe {

enum class PoolType { exclusive, shared, ordinary };
enum class Threads { single, multi };

/// One of CPU-Pooler's pools. An exclusive one lists one thread of each of its cores.
struct CpuPool {
    std::string name;
    PoolType type = PoolType::ordinary;
    CpuSet cpus;
    Threads threads = Threads::single;
};

struct CpuPools {
    std::string file;
    std::vector<CpuPool> pools;

    const CpuPool& named(const std::string& name) const;
};

/// The exclusive pool of the cores that lie wholly within `cpus`.
CpuPool pool_of_cores(std::string name, const CpuSet& cpus, const Topology& topology);

/// As in `CPU_POOLS`.
std::string_view name_of(PoolType type);

/// Refuses pools that could give two workloads one core.
void validate(const CpuPools& pools, const Topology& topology);

/// Refuses an exclusive pool that shares a core with the VMs, unless their slice is the whole machine.
void keep_from_vms(const CpuPool& pool, const Topology& topology, const CpuSet& vm_cpus,
                   std::string_view vm_slice);

struct PoolRequest {
    std::optional<std::size_t> count;
    std::optional<Threads> threads;
    std::optional<unsigned> node;
};

/// `taken` holds the cores of the exclusive workloads that are running.
Grant grant_from(const CpuPool& pool, const PoolRequest& request, const Topology& topology,
                 const CpuSet& taken);

}  // namespace sliceprobe

#include "model/host/topology.hpp"

namespace sliceprobe {

NodeBytes spread(Bytes size, const NodeBytes& weights) {
    NodeBytes parts;
    const Bytes all = size_of(weights);
    if (all == Bytes{} || size == Bytes{}) return parts;
    for (const auto& [node, weight] : weights) parts[node] = in_proportion(size, weight, all);
    return parts;
}

Bytes size_of(const NodeBytes& sizes) {
    Bytes sum;
    for (const auto& entry : sizes) sum += entry.second;
    return sum;
}

NodeBytes memory_beside_cpus(const Topology& topology) {
    NodeBytes sizes;
    for (const auto& node : topology.nodes) {
        if (!node.is_memory_only()) sizes[node.id] = node.memory;
    }
    return sizes;
}

Bytes hugepages_in_use(const Topology& topology) {
    Bytes size;
    for (const auto& node : topology.nodes) {
        for (const auto& pool : node.pools) size += pool.size() - pool.page_size * pool.free;
    }
    return size;
}

CpuSet whole_cores(const Topology& topology, const CpuSet& cpus) {
    std::vector<unsigned> ids(cpus.begin(), cpus.end());
    for (const auto& node : topology.nodes) {
        for (const auto& core : node.cores) {
            if (std::ranges::any_of(core.cpus, [&](unsigned cpu) { return cpus.contains(cpu); }))
                ids.insert(ids.end(), core.cpus.begin(), core.cpus.end());
        }
    }
    return CpuSet(std::move(ids));
}

NodeSet nodes_of(const Topology& topology, const CpuSet& cpus) {
    NodeSet nodes;
    for (const auto& node : topology.nodes) {
        if (!(node.cpus() & cpus).empty()) nodes.insert(node.id);
    }
    return nodes;
}

}  // namespace sliceprobe

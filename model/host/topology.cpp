#include "model/host/topology.hpp"

namespace sliceprobe {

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

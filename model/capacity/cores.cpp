#include "model/capacity/capacity.hpp"

#include <algorithm>
#include <unordered_set>

namespace sliceprobe {

CpuSet pinnable_cpus(const Topology& topology, const CpuSet& candidates) {
    std::vector<unsigned> pinnable;
    for (const auto& node : topology.nodes) {
        for (const auto& core : node.cores) {
            if (!candidates.contains(core.cpus.lowest())) continue;
            std::ranges::copy_if(core.cpus, std::back_inserter(pinnable),
                                 [&](unsigned cpu) { return candidates.contains(cpu); });
        }
    }
    return CpuSet(std::move(pinnable));
}

std::vector<ReportedCore> identified_cores(const Node& node) {
    constexpr std::int64_t made_up_base = 1'000'000;
    std::vector<ReportedCore> cores;
    cores.reserve(node.cores.size());
    std::unordered_set<std::int64_t> taken(node.cores.size());
    for (const auto& core : node.cores) {
        std::int64_t id = core.kernel_id;
        for (auto base = made_up_base; id < 0 || !taken.insert(id).second; base += made_up_base) {
            id = base + core.cpus.lowest();
        }
        cores.push_back({id, core.cpus});
    }
    return cores;
}

CpuSet pad_first_core(std::vector<ReportedNode>& nodes, const CpuSet& present) {
    std::size_t widest = 1;
    for (const auto& node : nodes) {
        for (const auto& core : node.cores) widest = std::max(widest, core.cpus.size());
    }
    auto& cores = nodes.front().cores;
    if (cores.empty()) cores.push_back({first_placeholder, {}});
    auto& first = *std::ranges::min_element(cores, {}, &ReportedCore::id);

    CpuSet placeholders;
    for (unsigned cpu = first_placeholder; first.cpus.size() < widest; ++cpu) {
        if (present.contains(cpu)) continue;
        first.cpus.insert(cpu);
        placeholders.insert(cpu);
    }
    return placeholders;
}

void drop_unpinnable(std::vector<ReportedNode>& nodes, const CpuSet& pinnable) {
    for (auto& node : nodes) {
        for (auto& core : node.cores) core.cpus = core.cpus & pinnable;
        std::erase_if(node.cores, [](const ReportedCore& core) { return core.cpus.empty(); });
    }
}

}  // namespace sliceprobe

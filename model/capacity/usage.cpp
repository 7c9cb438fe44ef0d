#include "model/capacity/usage.hpp"

#include <algorithm>

namespace sliceprobe {

Usage usage_of(const Capacity& capacity, const MemoryUse& memory, const std::optional<CpuSample>& sample) {
    const Bytes used = std::min(Bytes::from_kib(memory.used.kib()), capacity.memory);
    std::optional<Bytes> available = memory.host_available;
    for (const auto& node : capacity.nodes) {
        for (const auto& pool : node.pools) {
            if (available) *available += pool.page_size * pool.free;
        }
    }
    Usage usage{capacity.slice, used, capped(capacity.memory - used, available), std::nullopt};
    if (sample) {
        const auto halves = scaled(sample->spent.count(), 200, sample->elapsed.count());
        const CpuPercent busy = std::min(halves / 2 + halves % 2, capacity.cpu);
        usage.cpu = {busy, capacity.cpu - busy};
    }
    return usage;
}

}  // namespace sliceprobe

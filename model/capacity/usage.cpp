#include "model/capacity/usage.hpp"

#include <algorithm>

namespace sliceprobe {

Usage usage_of(const Capacity& capacity, Bytes memory_in_use, const std::optional<CpuSample>& sample) {
    const Bytes used = std::min(Bytes::from_kib(memory_in_use.kib()), capacity.memory);
    Usage usage{capacity.slice, used, capacity.memory - used, std::nullopt};
    if (sample) {
        const auto halves = scaled(sample->spent.count(), 200, sample->elapsed.count());
        const CpuPercent busy = std::min(halves / 2 + halves % 2, capacity.cpu);
        usage.cpu = {busy, capacity.cpu - busy};
    }
    return usage;
}

}  // namespace sliceprobe

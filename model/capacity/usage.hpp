#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "model/capacity/capacity.hpp"

namespace sliceprobe {

/// The monitor section. Used and free add up to the totals, unless the host has less available than that.
struct Usage {
    struct Cpu {
        CpuPercent used = 0;
        CpuPercent free = 0;
    };
    std::string slice;
    Bytes used_memory;
    Bytes free_memory;
    std::optional<Cpu> cpu;  ///< A recording has none.
};

/// CPU time spent during some wall time.
struct CpuSample {
    std::chrono::nanoseconds spent{};
    std::chrono::nanoseconds elapsed{};
};

struct MemoryUse {
    Bytes used;  ///< By the slice, with its hugepages.
    std::optional<Bytes> host_available;
};

Usage usage_of(const Capacity& capacity, const MemoryUse& memory, const std::optional<CpuSample>& sample);

}  // namespace sliceprobe

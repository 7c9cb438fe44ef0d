#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "model/capacity/capacity.hpp"

namespace sliceprobe {

/// The monitor section. Used and free add up to the totals of the system section.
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

Usage usage_of(const Capacity& capacity, Bytes memory_in_use, const std::optional<CpuSample>& sample);

}  // namespace sliceprobe

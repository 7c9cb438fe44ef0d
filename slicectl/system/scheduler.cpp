#include "slicectl/system/scheduler.hpp"

#include <sched.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace sliceprobe {
namespace {

// One cpu_set_t stops at 1024 CPUs.
using AffinityMask = std::array<cpu_set_t, CpuSet::max_id / CPU_SETSIZE + 1>;

int try_set_mask(pid_t thread, const AffinityMask& mask) {
    return ::sched_setaffinity(thread, sizeof mask, mask.data()) == 0 ? 0 : errno;
}

}  // namespace

int try_set_affinity(pid_t thread, const CpuSet& cpus) {
    AffinityMask mask{};
    for (const unsigned cpu : cpus) CPU_SET_S(cpu, sizeof mask, mask.data());
    return try_set_mask(thread, mask);
}

int try_set_any_cpu(pid_t thread) {
    AffinityMask mask;
    std::memset(mask.data(), 0xff, sizeof mask);
    return try_set_mask(thread, mask);
}

std::optional<CpuSet> affinity_of(pid_t thread) {
    AffinityMask mask{};
    if (::sched_getaffinity(thread, sizeof mask, mask.data()) != 0) return std::nullopt;
    CpuSet cpus;
    const auto count = static_cast<std::size_t>(CPU_COUNT_S(sizeof mask, mask.data()));
    for (unsigned cpu = 0; cpus.size() < count; ++cpu) {
        if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.insert(cpu);
    }
    return cpus;
}

}  // namespace sliceprobe

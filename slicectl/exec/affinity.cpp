#include "slicectl/exec/affinity.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <array>
#include <bit>
#include <cerrno>
#include <cstring>
#include <memory>

#include "base/error.hpp"
#include "slicectl/system/scheduler.hpp"

namespace sliceprobe {
namespace {

// cpu_set_t stops at 1024 CPUs.
class CpuMask {
public:
    static constexpr unsigned width = CpuSet::max_id + 1;
    static constexpr std::size_t size = CPU_ALLOC_SIZE(width);

    CpuMask() : set_(CPU_ALLOC(width)) {
        if (set_ == nullptr) throw std::bad_alloc();
        CPU_ZERO_S(size, set_);
    }
    CpuMask(const CpuMask&) = delete;
    CpuMask& operator=(const CpuMask&) = delete;
    ~CpuMask() { CPU_FREE(set_); }

    cpu_set_t* get() const { return set_; }
    bool apply_to(pid_t pid) const { return ::sched_setaffinity(pid, size, set_) == 0; }

private:
    cpu_set_t* set_;
};

}  // namespace

std::optional<CpuSet> affinity_of(pid_t pid) {
    const CpuMask mask;
    if (::sched_getaffinity(pid, CpuMask::size, mask.get()) != 0) return std::nullopt;
    CpuSet cpus;
    const auto count = static_cast<std::size_t>(CPU_COUNT_S(CpuMask::size, mask.get()));
    for (unsigned cpu = 0; cpus.size() < count; ++cpu) {
        if (CPU_ISSET_S(cpu, CpuMask::size, mask.get())) cpus.insert(cpu);
    }
    return cpus;
}

void set_affinity(pid_t pid, const CpuSet& cpus, std::string_view what) {
    const bool applied = try_set_affinity(pid, cpus) == 0;
    if (!applied && errno != EINVAL) fail_with_errno(what, "set the affinity");
    const CpuSet refused = applied ? cpus - affinity_of(pid).value_or(CpuSet{}) : cpus;
    if (!refused.empty()) {
        throw Error({what},
                    fmt::format("CPU {} is offline or outside the cgroup's cpuset", refused.ranges()));
    }
}

void reset_affinity(pid_t pid) {
    CpuMask mask;
    std::memset(mask.get(), 0xff, CpuMask::size);
    if (!mask.apply_to(pid)) fail_with_errno("affinity", "reset");
}

}  // namespace sliceprobe

#include "slicectl/exec/affinity.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <array>
#include <bit>
#include <cerrno>
#include <cstring>
#include <memory>

#include "base/error.hpp"

namespace sliceprobe {
namespace {

// cpu_set_t stops at 1024 CPUs.
class Mask {
public:
    static constexpr unsigned width = CpuSet::max_id + 1;
    static constexpr std::size_t size = CPU_ALLOC_SIZE(width);

    Mask() : set_(CPU_ALLOC(width)) {
        if (set_ == nullptr) throw std::bad_alloc();
        CPU_ZERO_S(size, set_);
    }
    Mask(const Mask&) = delete;
    Mask& operator=(const Mask&) = delete;
    ~Mask() { CPU_FREE(set_); }

    cpu_set_t* get() const { return set_; }
    bool apply_to(pid_t pid) const { return ::sched_setaffinity(pid, size, set_) == 0; }

private:
    cpu_set_t* set_;
};

}  // namespace

std::optional<CpuSet> affinity_of(pid_t pid) {
    const Mask mask;
    if (::sched_getaffinity(pid, Mask::size, mask.get()) != 0) return std::nullopt;
    CpuSet cpus;
    const auto count = static_cast<std::size_t>(CPU_COUNT_S(Mask::size, mask.get()));
    for (unsigned cpu = 0; cpus.size() < count; ++cpu) {
        if (CPU_ISSET_S(cpu, Mask::size, mask.get())) cpus.insert(cpu);
    }
    return cpus;
}

void set_affinity(pid_t pid, const CpuSet& cpus, std::string_view what) {
    Mask mask;
    for (const unsigned cpu : cpus) CPU_SET_S(cpu, Mask::size, mask.get());
    const bool applied = mask.apply_to(pid);
    if (!applied && errno != EINVAL) fail_with_errno(what, "set the affinity");
    const CpuSet refused = applied ? cpus - affinity_of(pid).value_or(CpuSet{}) : cpus;
    if (!refused.empty()) {
        throw Error({what},
                    fmt::format("CPU {} is offline or outside the cgroup's cpuset", refused.ranges()));
    }
}

void reset_affinity(pid_t pid) {
    Mask mask;
    std::memset(mask.get(), 0xff, Mask::size);
    if (!mask.apply_to(pid)) fail_with_errno("affinity", "reset");
}

}  // namespace sliceprobe

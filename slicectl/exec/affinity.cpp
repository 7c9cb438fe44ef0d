#include "slicectl/exec/affinity.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <array>
#include <bit>
#include <cerrno>

#include "base/error.hpp"

namespace sliceprobe {
namespace {

// cpu_set_t stops at 1024 CPUs.
struct Mask {
    static constexpr unsigned word_bits = 8 * sizeof(unsigned long);
    std::array<unsigned long, (CpuSet::max_id + 1) / word_bits> words{};

    cpu_set_t* raw() { return reinterpret_cast<cpu_set_t*>(words.data()); }
    bool apply_to(pid_t pid) { return ::sched_setaffinity(pid, sizeof words, raw()) == 0; }
};

}  // namespace

std::optional<CpuSet> affinity_of(pid_t pid) {
    Mask mask;
    if (::sched_getaffinity(pid, sizeof mask.words, mask.raw()) != 0) return std::nullopt;
    CpuSet cpus;
    for (unsigned index = 0; index < mask.words.size(); ++index) {
        for (auto word = mask.words.at(index); word != 0; word &= word - 1) {
            cpus.insert(index * Mask::word_bits + std::countr_zero(word));
        }
    }
    return cpus;
}

void set_affinity(pid_t pid, const CpuSet& cpus, std::string_view what) {
    Mask mask;
    for (const unsigned cpu : cpus) mask.words.at(cpu / Mask::word_bits) |= 1UL << (cpu % Mask::word_bits);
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
    mask.words.fill(~0UL);
    if (!mask.apply_to(pid)) fail_with_errno("affinity", "reset");
}

}  // namespace sliceprobe

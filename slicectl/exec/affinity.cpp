#include "slicectl/exec/affinity.hpp"

#include <fmt/format.h>

#include <cerrno>

#include "base/error.hpp"

namespace sliceprobe {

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
    if (try_set_any_cpu(pid) != 0) fail_with_errno("affinity", "reset");
}

}  // namespace sliceprobe

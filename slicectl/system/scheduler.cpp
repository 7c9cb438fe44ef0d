#include "slicectl/system/scheduler.hpp"

#include <sched.h>

#include <cerrno>

namespace sliceprobe {

int try_set_affinity(pid_t thread, const CpuSet& cpus) {
    std::vector<cpu_set_t> mask(CpuSet::max_id / CPU_SETSIZE + 1);
    const std::size_t size = mask.size() * sizeof(cpu_set_t);
    for (const unsigned cpu : cpus) CPU_SET_S(cpu, size, mask.data());
    return ::sched_setaffinity(thread, size, mask.data()) == 0 ? 0 : errno;
}

}  // namespace sliceprobe

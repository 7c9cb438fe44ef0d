#include "parsers/cgroup/usage.hpp"

#include <thread>

#include "parsers/cgroup/controllers.hpp"
#include "parsers/kernel/meminfo.hpp"

namespace sliceprobe {
namespace {

// The first line of /proc/stat is "cpu user nice system idle iowait irq softirq ...", in hundredths of a
// second.
std::uint64_t host_cpu_nanoseconds(const FileSource& source) {
    const auto stat = source.read_up_to("/proc/stat", 16 * mebibyte);
    if (!stat) throw Error({"/proc/stat"}, "no such file");
    auto rest = stat->value();
    take_word(rest);
    std::uint64_t ticks = 0;
    for (const bool busy : {true, true, true, false, false, true, true}) {
        const auto column = parse_unsigned(take_word(rest), stat->place(1));
        if (busy) ticks += column;
    }
    return ticks * 10'000'000;
}

std::uint64_t cpu_nanoseconds(const FileSource& source, const CgroupTree& tree, const CgroupPath& path) {
    // On a hybrid host the v2 tree counts time for slices that cpuacct lacks.
    const Controller cpuacct(source, tree.cpuacct, path);
    const Controller unified(source, tree.unified, path);
    const auto time = (!cpuacct.has_group() && unified.has_group() ? unified : cpuacct).cpu_nanoseconds();
    return time ? *time : host_cpu_nanoseconds(source);
}

}  // namespace

MemoryUse read_memory_use(const FileSource& source, const Host& host) {
    MemoryUse use;
    source.settle([&] {
        const File meminfo = source.require("/proc/meminfo");
        use = {.host_available = find_meminfo(meminfo, "MemAvailable")};
        const CgroupTree tree = read_cgroup_tree(source);
        const auto counted = Controller(source, tree.memory, host.slice.path).working_set();
        if (!host.slice.exists || !tree.has(source, host.slice.path)) return;
        if (counted) {
            use.used = *counted +
                       (host.slice.hugepages_charged ? Bytes{} : read_pages_held_inside(source, tree, host));
        } else {
            use.used = require_meminfo(meminfo, "MemTotal") -
                       (use.host_available ? *use.host_available : require_meminfo(meminfo, "MemFree"));
        }
    });
    return use;
}

CpuSample sample_cpu(const FileSource& source, const Slice& slice, std::chrono::milliseconds interval) {
    using Clock = std::chrono::steady_clock;
    CpuSample sample{{}, interval};
    source.settle([&] {
        const CgroupTree tree = read_cgroup_tree(source);
        if (!slice.exists || !tree.has(source, slice.path)) return;
        const auto before = cpu_nanoseconds(source, tree, slice.path);
        const auto start = Clock::now();
        std::this_thread::sleep_for(interval);
        const auto after = cpu_nanoseconds(source, tree, slice.path);
        // A slice that was removed or made anew meanwhile has used nothing that could be measured.
        if (after < before || !tree.has(source, slice.path)) return;
        sample = {std::chrono::nanoseconds(after - before), Clock::now() - start};
    });
    return sample;
}

}  // namespace sliceprobe

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "parsers/cgroup/usage.hpp"
#include "parsers/kernel/mounts.hpp"
#include "support/catch.hpp"
#include "support/made_up_host.hpp"

using namespace sliceprobe;

namespace {

MadeUpHost limited_v1() {
    auto host = MadeUpHost().on_v1().cgroup("cpuset/machine.slice/cpuset.effective_cpus", "1,5");
    host.cgroup("cpu,cpuacct/machine.slice/cpu.cfs_quota_us", "75000");
    host.cgroup("cpu,cpuacct/machine.slice/cpu.cfs_period_us", "50000");
    return host.cgroup("memory/machine.slice/memory.limit_in_bytes", "1073741824");
}

void check_limited(const MadeUpHost& host) {
    const auto capacity = host.capacity();
    CHECK(capacity.allowed.ranges() == "1,5");
    CHECK(capacity.cpu == 150);
    CHECK(capacity.memory == gib);
}

}  // namespace

TEST_CASE("the version is chosen for each controller, in any order of mounts") {
    std::vector<std::string> lines{"cgroup /sys/fs/cgroup/cpu,cpuacct cgroup rw,cpu,cpuacct 0 0",
                                   "cgroup /sys/fs/cgroup/cpuset cgroup rw,cpuset 0 0",
                                   "cgroup /sys/fs/cgroup/memory cgroup rw,memory 0 0",
                                   "cgroup2 /sys/fs/cgroup/unified cgroup2 rw 0 0",
                                   "none /again cgroup rw,memory 0 0"};
    auto host = limited_v1().cgroup("unified/machine.slice/memory.max", "1");
    do {
        check_limited(host.file("/proc/mounts", fmt::to_string(fmt::join(lines, "\n"))));
    } while (std::next_permutation(lines.begin(), lines.end()));
}

TEST_CASE("mountinfo: escapes, an empty source, and subtrees") {
    auto host = MadeUpHost().file("/my cgroups/machine.slice/memory.max", "1073741824");
    host.file("/b/memory.max", "2147483648");
    const std::string whole =
        "1 0 0:1 / /my\\040cgroups rw shared:1 - cgroup2 none rw\n2 0 0:2 / /t rw - tmpfs  rw\n";
    const std::string subtree = "3 0 0:1 /machine.slice /b rw - cgroup2 none rw\n";
    CHECK(host.file("/proc/self/mountinfo", subtree + whole).capacity().memory == gib);
    CHECK(host.file("/proc/self/mountinfo", subtree).capacity().memory == gib * 2);
    CHECK_REFUSED(host.read("system.slice"), "only the cgroup /machine.slice is mounted");
    CHECK_REFUSED(host.file("/proc/self/mountinfo", whole + "3 0 0:1 / /c").read(), "mountinfo:3:");
    CHECK_REFUSED(parse_cgroup_mounts({"mountinfo", "3 - cgroup2 - /c rw\n"}), "not a line of a mount table");
}

TEST_CASE("a mount without its folder is an absent controller") {
    CHECK(limited_v1().without("/sys/fs/cgroup/memory").capacity().memory == gib * 8);
}

TEST_CASE("old v1 cpusets: no effective files, no prefix, and an empty list") {
    auto host = MadeUpHost().file("/dev/cpuset/machine.slice/cpus", "2-3");
    CHECK(host.file("/proc/mounts", "none /dev/cpuset cgroup rw,cpuset,noprefix 0 0").capacity().cpu == 200);
    CHECK(host.file("/proc/mounts", "none /dev/cpuset cpuset rw 0 0").capacity().cpu == 200);
    CHECK(host.file("/dev/cpuset/machine.slice/cpus", "").capacity().cpu == 0);
}

TEST_CASE("limits come from any ancestor, and sets from the nearest alone") {
    auto host = MadeUpHost().cpuset("a.slice", "0").cpuset("a.slice/a-b.slice", "1-3");
    host.cgroup("a.slice/memory.max", "1073741824").cgroup("a.slice/a-b.slice/cpu.max", "250000 100000");
    const auto capacity =
        reconcile(host.cgroup("a.slice/a-b.slice/a-b-c.slice/memory.max", "max").read("a-b-c.slice"), {});
    CHECK(capacity.allowed.ranges() == "1-3");
    CHECK(capacity.cpu == 250);
    CHECK(capacity.memory == gib);
}

TEST_CASE("each page size has its limit under the kernel's name for it") {
    for (const auto& [kib, name] : {std::pair{64U, "64KB"}, {32768U, "32MB"}, {16777216U, "16GB"}}) {
        const Bytes size = Bytes::from_kib(kib);
        auto host = MadeUpHost()
                        .hugepages(0, size, 3)
                        .slice(fmt::format("hugetlb.{}.max", name), std::to_string(2 * size.count));
        CHECK(host.capacity().nodes[0].pools[0].pages == 2);
        host.on_v1().cgroup(fmt::format("hugetlb/machine.slice/hugetlb.{}.limit_in_bytes", name), "0");
        CHECK(host.capacity().nodes[0].pools[0].pages == 0);
    }
}

TEST_CASE("a mistyped slice lists the slices, and no VM") {
    const auto host =
        MadeUpHost().slice("machine-a.slice/cpu.max", "max 1").slice("vm7.scope/cpu.max", "max 1");
    CHECK(error_of([&] { host.read("machin.slice"); }) ==
          "slice 'machin.slice' does not exist; the slices are: /, machine.slice, machine-a.slice");
}

TEST_CASE("without cgroups only the root has a report") {
    const auto host = MadeUpHost().without("/proc/mounts");
    CHECK(reconcile(host.read("/"), {}).cpu == 800);
    CHECK_REFUSED(host.read(), "no cgroup is mounted");
}

TEST_CASE("memory in use is the charge less the inactive file cache") {
    const auto in_use = [](const MadeUpHost& host, const char* slice = "machine.slice") {
        return read_memory_use(host.source(), host.read(slice)).used.count;
    };
    CHECK(in_use(MadeUpHost()
                     .slice("memory.current", "900")
                     .slice("memory.stat", "file 500\ninactive_file 300")) == 600);
    auto v1 = MadeUpHost().on_v1().cgroup("memory/machine.slice/memory.usage_in_bytes", "900");
    CHECK(in_use(v1.cgroup("memory/machine.slice/memory.stat", "inactive_file 1\ntotal_inactive_file 200")) ==
          700);
    CHECK(in_use(MadeUpHost().without("/sys/fs/cgroup/machine.slice")) == 0);
    CHECK(in_use(MadeUpHost().file("/proc/meminfo", "MemTotal: 9 kB\nMemFree: 1 kB\nMemAvailable: 7 kB"),
                 "/") == 2048);
}

TEST_CASE("a NUL byte inside a cgroup's mount point is refused") {
    const auto line = std::string("cgroup2 /sys/fs") + '\0' + "/cgroup cgroup2 rw 0 0\n";
    CHECK_REFUSED(parse_cgroup_mounts({"/proc/mounts", line}), "NUL byte");
}

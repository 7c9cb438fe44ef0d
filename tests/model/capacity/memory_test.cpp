#include "model/capacity/usage.hpp"
#include "parsers/cgroup/usage.hpp"
#include "support/catch.hpp"
#include "support/checked_host.hpp"

using namespace sliceprobe;

namespace {

constexpr Headroom automatic{.automatic = true};

Usage use_on(const MadeUpHost& host) {
    return usage_of(host.capacity(), read_memory_use(host.source(), host.read()), {});
}

std::uint64_t offered_pages(const MadeUpHost& host, unsigned node) {
    return host.capacity().nodes[node].pools[0].pages;
}

}  // namespace

TEST_CASE("the estimate is a floor under what is measured, and file cache is no overhead") {
    const auto running = [](const MadeUpHost& host) {
        const auto offer = host.capacity({.headroom = automatic, .overhead = {mib * 100}}).offer;
        return offer ? offer->host.load.qemu : Bytes{};
    };
    CHECK(running(sound().vm({.charged = mib * 20})) == mib * 100);
    auto host = sound().vm({.charged = mib * 912});
    CHECK(running(host) == mib * 400);
    CHECK(running(host.slice(R"(machine-qemu\x2d8\x2done\x2d7.scope/memory.stat)",
                             "inactive_file 209715200")) == mib * 200);
    CHECK(running(sound().vm({.charged = mib * 300, .hugepages = mib * 512})) == mib * 300);
}

TEST_CASE("the VMs' hugepages count as used, by the controller or by their processes") {
    auto host = sound().slice("memory.current", "1073741824").hugepages(0, gib, 2);
    CHECK(use_on(host).used_memory == gib);
    CHECK(use_on(host.vm({.guest = gib, .hugepages = gib})).used_memory == gib * 2);
    CHECK(use_on(host.slice("hugetlb.1GB.current", "2147483648")).used_memory == gib * 3);
    CHECK(use_on(host.file("/proc/mounts", "cgroup2 /sys/fs/cgroup cgroup2 rw,memory_hugetlb_accounting 0 0"))
              .used_memory == gib);
}

TEST_CASE("free memory is never more than the host has available, with the free pages on offer") {
    auto host = sound()
                    .slice("memory.current", "0")
                    .file("/proc/meminfo", "MemTotal: 8388608 kB\nMemAvailable: 1048576 kB");
    CHECK(use_on(host).free_memory == gib);
    CHECK(use_on(host.hugepages(0, gib, 2, 1)).free_memory == gib * 2);
}

TEST_CASE("pages that are shown to be held outside the slice are not offered") {
    const auto pools = [] { return sound().hugepages(0, gib, 4, 1).hugepages(1, gib, 4, 4); };
    CHECK(offered_pages(pools(), 0) == 4);
    auto counted = pools().cgroup("system.slice/hugetlb.1GB.current", "2147483648");
    CHECK(offered_pages(counted, 0) == 2);
    CHECK(offered_pages(counted, 1) == 4);
    counted.hugepages(1, gib, 4, 2)
        .cgroup("system.slice/hugetlb.1GB.numa_stat", "total=2147483648 N0=0 N1=2147483648");
    CHECK((offered_pages(counted, 0) == 4 && offered_pages(counted, 1) == 2));
    CHECK(offered_pages(pools().on_v1().cgroup("hugetlb/dpdk/hugetlb.1GB.usage_in_bytes", "1073741824"), 0) ==
          3);

    // A switch that also maps the two pages of a VM.
    auto mapped = pools()
                      .process(50, "ovs", "/system.slice/ovs.service", "0")
                      .file("/proc/50/status", "HugetlbPages:\t3145728 kB");
    // The controller was turned on after it had taken them.
    CHECK(offered_pages(MadeUpHost(mapped)
                            .cgroup("system.slice/hugetlb.1GB.current", "0")
                            .slice("hugetlb.1GB.current", "0"),
                        0) == 1);
    CHECK(offered_pages(mapped.vm({.guest = gib * 2, .hugepages = gib * 2}), 0) == 3);
}

TEST_CASE("the pages that are reported never fall below those that oned has booked") {
    const auto host = sound().hugepages(0, gib, 1, 1);
    CHECK(host.capacity({}, {.pages = {{0, gib, 3}}}).nodes[0].pools[0].pages == 3);
    CHECK(host.capacity({}, {.pages = {{1, gib, 3}}}).nodes[0].pools[0].pages == 1);
}

#include "model/capacity/capacity.hpp"

#include "model/capacity/usage.hpp"
#include "support/catch.hpp"
#include "support/made_up_host.hpp"

using namespace sliceprobe;

namespace {
std::string bytes(Bytes size) {
    return std::to_string(size.count);
}
}  // namespace

TEST_CASE("TOTALCPU is the lesser of the allowed CPUs and the quota, rounded down") {
    auto host = MadeUpHost().cpuset("machine.slice", "1-3,5-7");
    CHECK(host.capacity().cpu == 600);
    CHECK(host.slice("cpu.max", "200000 30000").capacity().cpu == 600);
    CHECK(host.slice("cpu.max", "100000 30000").capacity().cpu == 333);
    CHECK(host.slice("cpu.max", "18446744073709551615 1").capacity().cpu == 600);
}

TEST_CASE("TOTALMEMORY is the least of the limit, the allowed nodes and MemTotal") {
    MadeUpHost host;
    CHECK(host.capacity().memory == gib * 8);
    CHECK(host.file("/proc/meminfo", "MemTotal: 7340032 kB").capacity().memory == gib * 7);
    CHECK(host.cpuset("machine.slice", "0-7", "1").capacity().memory == gib * 4);
    CHECK(host.slice("memory.max", "2047").capacity().memory == Bytes{1024});
}

TEST_CASE("a thread is pinnable only if its core's lowest thread is") {
    const auto capacity = MadeUpHost().cpuset("machine.slice", "0,5,2-3,6-7").capacity({.isolate = {2, 7}});
    CHECK(capacity.pinnable.ranges() == "0,3");
    CHECK(capacity.reserved.commas() == "1,2,4,5,6,7");
    CHECK(capacity.cpu == 600);
}

TEST_CASE("a node without a pinnable CPU, or outside mems, offers nothing") {
    auto host = MadeUpHost().hugepages(0, mib * 2, 10, 10).hugepages(1, mib * 2, 10, 10);
    for (const auto& [cpus, mems] : {std::pair{"0-1,4-7", "0-1"}, {"0-7", "0"}}) {
        const auto nodes = host.cpuset("machine.slice", cpus, mems).capacity().nodes;
        CHECK(nodes[0].total == gib * 4);
        CHECK(nodes[0].pools[0].pages == 10);
        CHECK(nodes[1].total == Bytes{});
        CHECK(nodes[1].pools[0].pages + nodes[1].pools[0].free == 0);
    }
}

TEST_CASE("FREE is bounded by the node, and by what is charged where the limit is set") {
    auto host = MadeUpHost().slice("memory.max", bytes(gib * 5)).slice("memory.current", bytes(gib));
    CHECK(host.capacity().nodes[0].free == gib * 3);
    host.slice("memory.current", bytes(gib * 4)).slice("machine-a.slice/memory.current", "0");
    host.slice("machine-a.slice/memory.max", bytes(gib * 5));
    CHECK(reconcile(host.read("machine-a.slice"), {}).nodes[0].free == gib);
    CHECK(host.slice("memory.current", bytes(gib * 6)).capacity().nodes[0].free == Bytes{});
}

TEST_CASE("memory.high counts only when asked for") {
    const auto host = MadeUpHost().slice("memory.max", bytes(gib * 2)).slice("memory.high", bytes(gib));
    CHECK(host.capacity().memory == gib * 2);
    CHECK(host.capacity({.honour_high = true}).memory == gib);
}

TEST_CASE("pools go on top of the limit unless the kernel charges them") {
    auto host = MadeUpHost().slice("memory.max", bytes(gib)).hugepages(0, gib, 1).hugepages(1, gib, 2);
    const Policy on_top{.hugepages_on_top = true};
    CHECK(host.capacity().memory == gib);
    CHECK(host.capacity(on_top).memory == gib * 4);
    CHECK(host.capacity(on_top).nodes[0].total == gib * 2);
    CHECK(host.capacity(on_top).nodes[1].total == gib * 3);
    CHECK(host.slice("hugetlb.1GB.max", "0").capacity(on_top).memory == gib);
    host.slice("hugetlb.1GB.max", "max");
    host.file("/proc/mounts", "cgroup2 /sys/fs/cgroup cgroup2 rw,memory_hugetlb_accounting 0 0");
    CHECK(host.capacity(on_top).memory == gib);
}

TEST_CASE("a hugetlb limit is shared in proportion, rounded down") {
    auto host = MadeUpHost().hugepages(0, mib * 2, 10, 9).hugepages(1, mib * 2, 20, 1);
    const auto nodes = host.slice("hugetlb.2MB.max", bytes(mib * 20)).capacity().nodes;
    CHECK(nodes[0].pools[0].pages == 3);
    CHECK(nodes[0].pools[0].free == 3);
    CHECK(nodes[1].pools[0].pages == 6);
    CHECK(nodes[1].pools[0].free == 1);
    CHECK(host.slice("hugetlb.2MB.rsvd.max", bytes(mib * 6)).capacity().nodes[1].pools[0].pages == 2);
}

TEST_CASE("repeated and negative core ids get made-up ones") {
    auto host =
        MadeUpHost().system("cpu/cpu1/topology/core_id", "0").system("cpu/cpu2/topology/core_id", "-1");
    const auto nodes = host.capacity().nodes;
    CHECK(nodes[0].cores[0].id == 0);
    CHECK(nodes[0].cores[1].id == 1000001);
    CHECK(nodes[1].cores[0].id == 1000002);
    CHECK(nodes[1].cores[1].id == 1);
}

TEST_CASE("the lowest core of the lowest node is padded to the widest") {
    auto host = MadeUpHost().system("cpu/online", "0-4,6-7").system("cpu/cpu0/topology/core_id", "7");
    CHECK(host.capacity().nodes[0].cores[1].cpus.commas() == "1,9000");
    CHECK(host.capacity().reserved.commas() == "5,9000");

    const auto capacity = host.system("node/node0/cpulist", "").capacity();
    CHECK(capacity.nodes[0].cores.at(0).id == 9000);
    CHECK(capacity.reserved.commas() == "0,1,4,5,9000,9001");
}

TEST_CASE("filtering leaves out what is not pinnable, and placeholders") {
    const auto host = MadeUpHost().system("cpu/online", "0-3,5-7").cpuset("machine.slice", "0-2");
    const auto capacity = host.capacity({.filter_cores = true});
    REQUIRE(capacity.nodes[1].cores.size() == 1);
    CHECK(capacity.nodes[1].cores[0].cpus.commas() == "2");
    CHECK(capacity.nodes[0].cores[0].cpus.commas() == "0");
    CHECK(capacity.reserved.ranges() == "3-7");
}

TEST_CASE("used and free add up to the totals") {
    using namespace std::chrono_literals;
    const auto capacity = MadeUpHost().capacity();
    const auto usage = usage_of(capacity, MemoryUse{gib}, CpuSample{1255ms, 500ms});
    CHECK(usage.free_memory == gib * 7);
    CHECK(usage.cpu.value_or(Usage::Cpu{}).used == 251);
    CHECK(usage.cpu.value_or(Usage::Cpu{}).free == 549);
    const auto beyond = usage_of(capacity, MemoryUse{gib * 9}, CpuSample{9s, 1s});
    CHECK(beyond.used_memory == gib * 8);
    CHECK(beyond.cpu.value_or(Usage::Cpu{}).used == 800);
}

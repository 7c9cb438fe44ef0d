#include "support/catch.hpp"
#include "support/checked_host.hpp"

using namespace sliceprobe;

namespace {

/// oned's picture of `sound()`.
OnedHost in_step() {
    return {.id = 7,
            .slice = "machine.slice",
            .total_cpu = 600,
            .max_cpu = 600,
            .total_memory = gib * 4,
            .nodes = {{0, 4 << 20, 0, {{{0, -2}, {4, -2}}, {{1, 30}, {1, 31}, {5, -1}}}},
                      {1, 4 << 20, 0, {{{2, -1}, {6, -1}}, {{3, -1}, {7, -1}}}}},
            .vm_ids = {30, 31}};
}

Findings against(const OnedHost& oned, const MadeUpHost& host = sound()) {
    Facts facts = facts_of(host);
    const Findings alone = findings_of(facts);
    facts.oned = oned;
    Findings found = findings_of(facts);
    std::erase_if(found, [&](const Finding& f) {
        return std::ranges::count(alone, f.evidence, &Finding::evidence) != 0;
    });
    return found;
}

}  // namespace

TEST_CASE("a sound host raises no finding at all") {
    CHECK(checked(sound(), {.headroom = {.automatic = true}}).empty());
    CHECK(against(in_step()).empty());
    CHECK(status_of({}) == "ok");
}

TEST_CASE("the status names warnings and leaves out notes") {
    CHECK(status_of({{.evidence = "x", .name = "a", .severity = Severity::note}}) == "ok");
    CHECK(status_of({{.evidence = "x", .name = "a"},
                     {.evidence = "y", .name = "b", .severity = Severity::error}}) == "warning: a: x; b: y");
}

TEST_CASE("slice-absent and no-usable-node") {
    CHECK_HOLDS(raised(sound().without("/sys/fs/cgroup/machine.slice"), "slice-absent"), "add-wants");
    CHECK_HOLDS(raised(sound().cpuset("machine.slice", "1,5", "1"), "no-usable-node"), "warning|");
}

TEST_CASE("split-core, with the remedy that fits the hierarchy") {
    CHECK(raised(sound().cpuset("machine.slice", "1-3,5-6"), "split-core") ==
          "warning|the slice has CPU 3 but not sibling 7|systemctl set-property machine.slice "
          "AllowedCPUs=1-3,5-7");
    CHECK_HOLDS(
        raised(sound().cpuset("machine.slice", "1-3,5-6").cpuset("system.slice", "0,4,7"), "split-core"),
        "machine.slice AllowedCPUs=1-2,5-6 && systemctl set-property system.slice AllowedCPUs=0,3-4,7");
    CHECK_HOLDS(raised(MadeUpHost().on_v1().cgroup("cpuset/machine.slice/cpuset.cpus", "0-6"), "split-core"),
                "|echo 0-2,4-6 > /sys/fs/cgroup/cpuset/machine.slice/cpuset.cpus");
    CHECK(raised(sound().system("cpu/online", "0-6"), "split-core").empty());
}

TEST_CASE("remedies quote a hostile name, or are left out") {
    const auto remedy = [](const std::string& name) {
        const auto text = raised(
            checked(MadeUpHost().without("/sys/fs/cgroup/machine").cpuset(name, "1,2,5-6,7"), {}, "/" + name),
            "split-core");
        return text.substr(text.rfind('|') + 1);
    };
    CHECK(remedy("a\\x2db.slice") == "systemctl set-property 'a\\x2db.slice' AllowedCPUs=1-2,5-6");
    CHECK(remedy("$(x)'.slice") == "echo 1-2,5-6 > '/sys/fs/cgroup/$(x)'\\''.slice/cpuset.cpus'");
    CHECK(remedy("a\nb").empty());
}

TEST_CASE("shared-cpus is a note where the other slice sets no cpuset") {
    CHECK(raised(sound().cpuset("user.slice", "0-1,4"), "shared-cpus") ==
          "warning|user.slice also holds CPU 1|systemctl set-property user.slice AllowedCPUs=0,4");
    CHECK_HOLDS(raised(sound().cgroup("user.slice/memory.max", "max"), "shared-cpus"), "note|user.slice");
    CHECK(raised(sound().cpuset("init.scope", "0-7"), "shared-cpus").empty());
}

TEST_CASE("lost-cpus and unbalanced-cpus") {
    CHECK_HOLDS(raised(sound().cpuset("machine.slice", "1-2,5-6"), "lost-cpus"), "warning|CPU 3,7 ");
    CHECK_HOLDS(raised(sound().system("cpu/isolated", "0,3,7"), "unbalanced-cpus"),
                "warning|allowed CPU 3,7 ");
    CHECK(raised(sound().system("cpu/isolated", "0,4"), "unbalanced-cpus").empty());
}

TEST_CASE("invalid-partition, here or on a sibling") {
    for (const std::string slice : {"machine.slice", "system.slice"}) {
        auto host = sound().cgroup(slice + "/cpuset.cpus.partition", "root invalid (not exclusive)");
        CHECK_HOLDS(raised(host, "invalid-partition"), "warning|the partition of " + slice);
        CHECK(raised(host.cgroup(slice + "/cpuset.cpus.partition", "root"), "invalid-partition").empty());
    }
}

TEST_CASE("CPUs and memory on different nodes are notes only where the hardware leaves no choice") {
    auto host = sound().cpuset("machine.slice", "1-3,5-7", "0");
    CHECK_HOLDS(raised(host, "cpus-without-memory"), "AllowedMemoryNodes=0-1");
    CHECK_HOLDS(raised(host.node_memory(1, {}, {}), "cpus-without-memory"), "note|");
    host = sound().cpuset("machine.slice", "1,5");
    CHECK_HOLDS(raised(host, "memory-without-cpus"), "warning|the slice has memory on node 1");
    CHECK_HOLDS(raised(host.system("node/node1/cpulist", ""), "memory-without-cpus"), "note|");
}

TEST_CASE("limit-above-memory and limits-overcommitted") {
    auto host = sound().cpuset("machine.slice", "1,5", "0");
    CHECK(raised(host, "limit-above-memory").empty());
    CHECK_HOLDS(raised(host.slice("memory.max", "4294971392"), "limit-above-memory"), "MemoryMax=4294967296");
    // A sixteenth of 8 GiB must stay with the kernel.
    CHECK(raised(sound().hugepages(0, mib * 2, 1280), "limits-overcommitted").empty());
    CHECK_HOLDS(raised(sound().hugepages(0, mib * 2, 1281), "limits-overcommitted"), "warning|");
    CHECK_HOLDS(raised(sound().hugepages(0, gib, 3), "limits-overcommitted"),
                "= 8 GiB, but the host has 8 GiB, and its kernel needs 512 MiB|systemctl set-property "
                "machine.slice MemoryMax=3758096384");
    CHECK_HOLDS(raised(sound().file("/proc/meminfo", "MemTotal: 8388608 kB\nMemAvailable: 524287 kB"),
                       "limits-overcommitted"),
                "available");
}

TEST_CASE("hugepages-stranded and hugepages-in-total") {
    const auto host = sound().slice("memory.max", "1073741824").hugepages(0, gib, 2);
    CHECK_HOLDS(raised(host, "hugepages-stranded"), "warning|the usable pools hold 2 GiB");
    CHECK(raised(host, "hugepages-in-total").empty());
    CHECK(raised(host, "hugepages-stranded", {.hugepages_on_top = true}).empty());
    CHECK_HOLDS(raised(host, "hugepages-in-total", {.hugepages_on_top = true}),
                "note|hugepages make up 2 GiB of TOTALM");
}

TEST_CASE("high-below-max, quota-below-cpus and oom-kills") {
    const auto high = sound().slice("memory.high", "1073741824");
    CHECK_HOLDS(raised(high, "high-below-max"), "MemoryHigh=infinity");
    CHECK(raised(high, "high-below-max", {.honour_high = true}).empty());
    CHECK_HOLDS(raised(sound().slice("cpu.max", "599000 100000"), "quota-below-cpus"),
                "warning|the quota is 5.99");
    CHECK(raised(sound().slice("cpu.max", "600000 100000"), "quota-below-cpus").empty());
    CHECK_HOLDS(raised(sound().slice("memory.events", "oom 5\noom_kill 2"), "oom-kills"),
                "warning|oom_kill is 2");
    CHECK(raised(sound().slice("memory.events", "oom 5\noom_kill 0"), "oom-kills").empty());
    CHECK_HOLDS(raised(MadeUpHost().on_v1().cgroup("memory/machine.slice/memory.oom_control",
                                                   "oom_kill_disable 0\noom_kill 1"),
                       "oom-kills"),
                "is 1");
}

TEST_CASE("oned's cores against the host's") {
    OnedHost oned = in_step();
    auto& first_core = oned.nodes[0].cores[0];
    SECTION("vm-on-forbidden-cpu") {
        first_core[1].owner = 12;
        oned.vm_ids.insert(12);
        CHECK_HOLDS(raised(against(oned), "vm-on-forbidden-cpu"), "error|VM 12 is pinned to CPU 4");
        CHECK(raised(against(oned), "reservation-pending").empty());
    }
    SECTION("reservation-pending") {
        first_core[0].owner = OnedThread::free;
        oned.nodes[1].cores[0][0].owner = OnedThread::reserved;
        CHECK_HOLDS(raised(against(oned), "reservation-pending"), "reserve 0 and free 2|slicectl sync");
    }
    SECTION("stale-core") {
        first_core = {{0, -2}, {2, -1}, {8, -2}};
        CHECK_HOLDS(raised(against(oned), "stale-core"),
                    "CPU 2 twice; CPU 4 is missing in oned; oned's CPU 8 is gone");
    }
    SECTION("pin-left-behind") {
        oned.nodes[1].cores[1][1].owner = 2;
        CHECK_HOLDS(raised(against(oned), "pin-left-behind"),
                    "warning|oned keeps CPU 7 for VM 2, which has left the host");
    }
    SECTION("a placeholder is not stale") {
        first_core.push_back({9000, -2});
        CHECK(against(oned).empty());
    }
}

TEST_CASE("oned's totals against the host's") {
    OnedHost oned = in_step();
    oned.allocated_memory = gib * 4;
    oned.allocated_cpu = 1200;
    oned.max_cpu = 1200;
    oned.reserved_cpu = "-100%";
    oned.reserved_memory = "0";
    for (const char* name : {"totals-differ", "over-allocated", "double-reservation"})
        CHECK(raised(against(oned), name).empty());
    oned.total_cpu = oned.max_cpu = 800;
    oned.allocated_memory = gib * 5;
    oned.reserved_memory = "1048576";
    CHECK_HOLDS(raised(against(oned), "totals-differ"), "TOTALCPU is 800 in oned and 600 here");
    CHECK_HOLDS(raised(against(oned), "over-allocated"), "1200 of 600 CPU; VMs hold 5 GiB of 4 GiB");
    CHECK_HOLDS(raised(against(oned), "double-reservation"), "RESERVED_MEM is 1048576");
}
TEST_CASE("oned's pins against the host's VMs") {
    OnedHost oned = in_step();
    oned.nodes[0].cores[1] = {{1, -1}, {5, -1}};
    oned.nodes[1].cores[0][0].owner = 7;
    oned.vm_ids = {7};
    CHECK(raised(against(oned, sound().vm({.vcpus = {"2"}})), "pin-differs").empty());
    CHECK_HOLDS(raised(against(oned, sound().vm({.vcpus = {"3"}})), "pin-differs"),
                "VM 7 runs on CPU 3, but oned has it on 2");
    CHECK_HOLDS(raised(against(oned, sound().vm({.vcpus = {"1-3,5-7"}})), "pin-differs"),
                "VM 7 runs on CPU 1-3,5-7");
    CHECK_HOLDS(raised(against(oned, sound().vm({.id = 8, .vcpus = {"3"}})), "pin-differs"),
                "VM 8 runs on CPU 3, but oned has it on none");
    CHECK(raised(against(oned, sound().vm({.id = 8, .vcpus = {"2-3,6-7"}})), "pin-differs").empty());
}

TEST_CASE("a document with a very different topology is not compared, unless it is named") {
    OnedHost oned = in_step();
    oned.nodes.pop_back();
    const Findings found = against(oned);
    REQUIRE(found.size() == 1);
    CHECK(found[0].name == "other-host");
}

TEST_CASE("a pool that was set below what a VM holds is named, unless the kernel makes its pages on demand") {
    auto host = sound()
                    .hugepages(0, mib * 2, 200)
                    .vm({.guest = mib * 400, .charged = mib * 20, .hugepages = mib * 400});
    CHECK(raised(host, "pages-short").empty());
    host.system("node/node0/hugepages/hugepages-2048kB/surplus_hugepages", "200");
    CHECK_HOLDS(raised(host, "pages-short"), "warning|VMs hold 200 pages of 2 MiB on node 0, which has 0");
    CHECK(raised(host.file("/sys/kernel/mm/hugepages/hugepages-2048kB/nr_overcommit_hugepages", "200"),
                 "pages-short")
              .empty());
}

TEST_CASE("a container and a VM are held to oned's books") {
    auto host = MadeUpHost()
                    .cpuset("lxc.payload.one-889", "2-3")
                    .cgroup("lxc.payload.one-889/memory.max", "1073741824")
                    .vm({.id = 56});
    Facts facts = facts_of(host, {}, "/");
    facts.oned =
        OnedHost{.nodes = {{0, 0, 0, {{{0, 889}, {4}}, {{1}, {5}}}}, {1, 0, 0, {{{2}, {6}}, {{3}, {7}}}}},
                 .vm_ids = {889}};
    CHECK_HOLDS(raised(findings_of(facts), "pin-differs"),
                "container 889 runs on CPU 2-3, but oned has it on 0");
    CHECK(raised(findings_of(facts), "vm-uncounted") ==
          "warning|VM 56 runs on the host, and oned does not count it there|");
}

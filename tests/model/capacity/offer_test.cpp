#include "support/catch.hpp"
#include "support/checked_host.hpp"

using namespace sliceprobe;

namespace {

Policy offering() {
    return {.headroom = {.automatic = true}};
}

// Two nodes of 64 GiB. The kernel's share of each is half of 1 GiB and 1% of the host: 1,168 MiB.
// What is measured counts in steps of 512 MiB.
MadeUpHost large() {
    return MadeUpHost({.node_memory = gib * 64});
}

MadeUpHost with_storage(MadeUpHost host, const std::string& cpus) {
    return host.cpuset("storage.slice", cpus).cgroup("storage.slice/memory.max", "25769803776");
}

std::vector<std::uint64_t> mebibytes_taken(const MadeUpHost& host,
                                           Bytes NodeRoom::*part = &NodeRoom::others) {
    std::vector<std::uint64_t> sizes;
    for (const auto& node : room_of(host.read()).nodes) sizes.push_back((node.*part).count >> 20);
    return sizes;
}

using Sizes = std::vector<std::uint64_t>;

MadeUpHost with_hook(MadeUpHost host) {
    return host.link(std::string(Hook::link), std::string(Hook::program))
        .file(std::string(Hook::program), "");
}

MadeUpVm bound_vm(unsigned id, Bytes guest, const char* node) {
    return {.id = id, .guest = guest, .charged = guest, .nodes = node};
}

}  // namespace

TEST_CASE("the kernel's share is the larger of its part of kernel-memory and what it is seen to need") {
    CHECK(mebibytes_taken(large(), &NodeRoom::kernel) == Sizes{1168, 1168});
    auto host = large().file("/proc/sys/vm/min_free_kbytes", "1048576");
    host.system("node/node1/meminfo",
                "Node 1 MemTotal: 67108864 kB\nNode 1 MemFree: 1 kB\nNode 1 SUnreclaim: 2097152 kB");
    // It needs 1,024 + 256 MiB on each node, and 2,048 more on node 1.
    CHECK(mebibytes_taken(host, &NodeRoom::kernel) == Sizes{1168 + 512, 1168 + 5 * 512});
}

TEST_CASE("a neighbour may take its limit on the nodes where it has CPUs, or what it holds") {
    CHECK(mebibytes_taken(with_storage(large(), "2,6")) == Sizes{0, 24576});
    CHECK(mebibytes_taken(with_storage(large(), "0,2-3,6")) == Sizes{6144, 18432});
    CHECK(mebibytes_taken(with_storage(large(), "2").cgroup("storage.slice/cpuset.mems.effective", "0")) ==
          Sizes{24576, 0});
    auto host = with_storage(large(), "2,6")
                    .cgroup("storage.slice/memory.current", "9663676416")
                    .cgroup("storage.slice/memory.stat", "inactive_file 1073741824")
                    .cgroup("storage.slice/memory.numa_stat", "anon N0=8589934592 N1=0");
    CHECK(mebibytes_taken(host) == Sizes{8192, 24576});
    // 70 GiB do not fit on node 1, which has 65,536 - 1,168 MiB.
    CHECK(mebibytes_taken(host.without("/sys/fs/cgroup/storage.slice/memory")
                              .cgroup("storage.slice/memory.max", "75161927680")) == Sizes{7312, 64368});
}

TEST_CASE("a neighbour without a limit, or with one that says nothing, counts for its use and a margin") {
    auto host = large()
                    .cgroup("user.slice/memory.current", "4294967296")
                    .cgroup("user.slice/memory.numa_stat", "anon N0=4294967296");
    // A quarter more, and half of 1% of the host on each node, in two steps.
    CHECK(mebibytes_taken(host) == Sizes{5120 + 1024, 1024});
    CHECK(mebibytes_taken(host.cgroup("user.slice/memory.max", "123695058124")) == Sizes{5120 + 1024, 1024});
    host.cgroup("user.slice/user-7.slice/memory.max", "2147483648");
    CHECK(mebibytes_taken(host.cgroup("user.slice/memory.max", "max")) ==
          Sizes{5120 + 1024 + 1024, 1024 + 1024});
}

TEST_CASE("processes that no cgroup is charged for count too") {
    auto host = large().on_v1().cgroup("memory/machine.slice/memory.usage_in_bytes", "1073741824");
    host.file("/proc/meminfo", "MemTotal: 134217728 kB\nAnonPages: 9437184 kB");
    CHECK(mebibytes_taken(host) == Sizes{5120, 5120});
}

TEST_CASE("neighbours below the same limit use it up") {
    auto host = large().slice("memory.max", "34359738368").slice("libpod-1.scope/memory.max", "4294967296");
    CHECK(room_of(host.read()).under_limit == gib * 28);
    host.slice("machine-gold.slice/memory.max", "max").slice("machine-iron.slice/memory.max", "8589934592");
    CHECK(room_of(host.read("machine-gold.slice")).under_limit == gib * 20);
    CHECK(room_of(host.slice("memory.high", "17179869184").read()).under_limit == gib * 12);
}

TEST_CASE("a neighbour that cannot be read lowers the offer, with a warning") {
    const auto host = with_storage(large(), "2,6");
    const auto damaged = MadeUpHost(host).cgroup("storage.slice/memory.max", "nonsense");
    CHECK(damaged.capacity(offering()).memory < large().capacity(offering()).memory - gib * 12);
    CHECK(damaged.capacity(offering()).memory > gib * 64);
    CHECK_HOLDS(raised(report_findings(damaged.read(), damaged.capacity(offering())), "unreadable-file"),
                "storage.slice/memory.max");
}

TEST_CASE("a damaged record of the layout withholds the free hugepages, and nothing else") {
    auto host = large().hugepages(0, gib, 8, 6).file(std::string(Applied::file), "{");
    CHECK(host.capacity().nodes[0].pools[0].pages == 2);
    CHECK(host.capacity().memory == gib * 128);
    CHECK_HOLDS(raised(host, "unreadable-file"), "record.json");
}

TEST_CASE("a set headroom replaces only QEMU's share") {
    const auto limited = large().slice("memory.max", "34359738368");
    CHECK(limited.capacity({.headroom = {mib * 100}}).memory == gib * 32 - mib * 100);
    CHECK(limited.capacity({.headroom = {.hundredths_of_percent = 1250}}).memory == gib * 28);
    CHECK(limited.capacity({.headroom = {gib}}).nodes[0].total == gib * 31);
    CHECK(with_storage(large(), "2,6").capacity({.headroom = {mib}}).nodes[1].total ==
          mib * (65536 - 1168 - 24576 - 1));
    CHECK(limited.capacity({.headroom = {.turned_off = true}}).memory == gib * 32);
    CHECK_HOLDS(raised(limited, "nothing-offered", {.headroom = {gib * 400}}), "QEMU's share is 400 GiB");
}

TEST_CASE("the usual total depends on the room alone") {
    for (const auto& [limit, total] : {std::pair{gib * 2, mib * 1536},
                                       {gib * 8, mib * 6912},
                                       {gib * 48, gib * 44},
                                       {gib * 288, gib * 273}}) {
        INFO(human(limit));
        const auto host =
            MadeUpHost({.node_memory = gib * 160}).slice("memory.max", std::to_string(limit.count));
        CHECK(host.capacity(offering()).memory == total);
        CHECK(with_hook(host).capacity(offering()).memory == total);
        for (const Bytes guest : {mib * 128, total / 2, total})
            CHECK(MadeUpHost(host).vm({.guest = guest, .charged = guest}).capacity(offering()).memory ==
                  total);
    }
}

TEST_CASE("a heavy QEMU, or a crowd that is powered off, lowers the total") {
    const auto host = large().slice("memory.max", "51539607552");
    // The QEMU's 10 GiB and 8.1% of the other 34 are 8.75 more than the usual 4, in steps of 512 MiB.
    CHECK(MadeUpHost(host).vm({.guest = gib * 4, .charged = gib * 14}).capacity(offering()).memory ==
          gib * 35);
    // 100 VMs of 256 MiB take 9,856 MiB for their QEMUs. The other 13,696 keep 8.1% and 2 GiB: 8.7 more.
    CHECK(host.capacity(offering(), {.crowd = {100, mib * 256}}).memory == gib * 35);
}

TEST_CASE("a VM that oned does not count is a neighbour, however it was started") {
    const auto empty = large().slice("memory.max", "68719476736");
    const auto qemu = [](MadeUpHost host, const std::string& group, const std::string& program) {
        return host.slice(group + "/cgroup.procs", "9")
            .file("/proc/9/cmdline", fmt::format("{0}{1}-m{1}16G{1}", program, '\0'));
    };
    // It takes 16,384 + 72 + 164 MiB. A twelfth comes off the other 48,916, and totals go in steps of 128
    // MiB.
    for (const auto& host : {qemu(empty, R"(machine-qemu\x2d1\x2dfrontend.scope)", "/usr/bin/kvm"),
                             qemu(empty, R"(machine-qemu\x2d1\x2dvm0001.scope)", "/usr/bin/kvm"),
                             qemu(empty, "run-r1.scope", "/usr/bin/qemu-system-x86_64")}) {
        CHECK(host.capacity(offering()).memory == mib * 44800);
    }
    CHECK(qemu(empty, "web.service", "python3").capacity(offering()).memory ==
          empty.capacity(offering()).memory);
}

TEST_CASE("a host of containers pays no share for QEMU, and each other group is its neighbour") {
    auto host =
        large().without("/sys/fs/cgroup/machine.slice").cgroup("lxc.payload.one-7/memory.max", "17179869184");
    const auto total = [&](const Policy& policy) { return reconcile(host.read("/"), policy).memory; };
    CHECK(total(offering()) == gib * 128 - mib * 2336);
    host.cgroup("storage.slice/memory.max", "8589934592").cgroup("lxc.payload.web/memory.max", "4294967296");
    CHECK(total(offering()) == gib * 116 - mib * 2336);
    CHECK(total({.headroom = {.automatic = true}, .runs_containers = false}) < gib * 105);
}

TEST_CASE("memory on no line of meminfo is the kernel's, unless it is a cache or counted elsewhere") {
    const auto holding = [](Bytes size) {
        return large().system("node/node1/meminfo",
                              fmt::format("Node 1 MemTotal: 67108864 kB\nNode 1 MemFree: {} kB\nNode 1 "
                                          "Active: 1048576 kB\nNode 1 Inactive: 0 kB",
                                          (gib * 63 - size).kib()));
    };
    const auto kernel = [](const MadeUpHost& host) { return mebibytes_taken(host, &NodeRoom::kernel); };
    CHECK(kernel(holding(mib * 82)) == Sizes{1168, 1168});
    CHECK(kernel(holding(gib * 8)) == Sizes{1168, 1168 + 15 * 512});

    const auto zfs = holding(gib * 8).file("/proc/spl/kstat/zfs/arcstats",
                                           "name type data\nc_min 4 2147483648\nsize 4 8589934592");
    CHECK(kernel(zfs) == Sizes{1168, 1168});
    CHECK(mebibytes_taken(zfs, &NodeRoom::zfs) == Sizes{1024, 1024});

    // These pages have 64 KiB.
    auto zram = holding(gib * 8).system("node/node1/vmstat", "nr_free_pages 901120\nnr_zspages 131072");
    CHECK(kernel(zram) == Sizes{1168, 1168 + 15 * 512});
    CHECK(kernel(
              zram.file("/proc/meminfo", "MemTotal: 134217728 kB\nSwapTotal: 20000000 kB\nSwapFree: 0 kB")) ==
          Sizes{1168, 1168});

    CHECK(kernel(holding(gib * 8).file(
              "/proc/zoneinfo", "Node 1, zone Normal\n  managed 33554432\n  cpu: 0\n    count: 2097152")) ==
          Sizes{1168, 1168});
}

TEST_CASE("a neighbour's caches and hugepages are not what it holds") {
    const auto v1 =
        large()
            .on_v1()
            .cgroup("memory/system.slice/memory.usage_in_bytes", "47244640256")
            .cgroup("memory/system.slice/memory.stat", "total_cache 0\ntotal_rss 4294967296")
            .cgroup("memory/system.slice/memory.numa_stat", "hierarchical_anon=65536 N0=0 N1=65536");
    // 40 of its 44 GiB are dentries, and the other 4 are pages of 64 KiB on node 1.
    CHECK(mebibytes_taken(v1) == Sizes{1024, 5120 + 1024});

    auto charged =
        large()
            .file("/proc/mounts", "cgroup2 /sys/fs/cgroup cgroup2 rw,memory_hugetlb_accounting 0 0")
            .cgroup("dpdk.slice/memory.current", "21474836480")
            .cgroup("dpdk.slice/memory.stat", "anon 4294967296\nfile 0\nkernel 0");
    CHECK(mebibytes_taken(charged) == Sizes{2560 + 1024, 2560 + 1024});
    CHECK(mebibytes_taken(charged.cgroup("dpdk.slice/memory.max", "25769803776")) == Sizes{4096, 4096});
}

TEST_CASE("the offer and check pass over the same backstop") {
    const auto host =
        large().slice("memory.max", "107374182400").cgroup("user.slice/memory.max", "126443837194");
    CHECK(room_of(host.read()).ordinary() == gib * 100);
    CHECK(raised(host, "limits-overcommitted").empty());
    const auto holding = MadeUpHost(host).cgroup("user.slice/memory.current", "25769803776");
    CHECK(room_of(holding.read()).ordinary() < gib * 100);
    CHECK_HOLDS(raised(holding, "limits-overcommitted"), "machine.slice 100 GiB + user.slice 30 GiB");
}

TEST_CASE("a nearly full host of large VMs is told of a headroom that is safe") {
    auto host = large().slice("memory.max", "103079215104").vm({.id = 1, .guest = gib * 42});
    CHECK(raised(host, "share-unused", offering()).empty());
    // Their QEMUs would take 1.15% of 96 GiB. Half as much again is 1,701 MiB.
    const Findings findings = checked(host.vm({.id = 2, .guest = gib * 42}), offering());
    CHECK_HOLDS(std::ranges::find(findings, "share-unused", &Finding::name)->choices.at(0),
                "'headroom = 1792M'");
}

TEST_CASE("what unbound VMs hold comes off their node's total, and not off the host's") {
    const auto bound = large().vm(bound_vm(1, gib * 16, "0")).capacity(offering());
    const auto unbound = large().vm({.id = 1, .guest = gib * 16, .charged = gib * 16}).capacity(offering());
    // A twelfth comes off 64,368 MiB, or off 16 GiB less, and totals go in steps of 128 MiB.
    CHECK(bound.nodes[0].total == mib * 58880);
    CHECK(unbound.nodes[0].total == mib * 43904);
    CHECK(unbound.nodes[1].total <= mib * 58880);
    CHECK(unbound.memory == large().capacity(offering()).memory);

    // Only libvirt can tell whether a guest will ever get the size on its command line.
    auto untouched = large().vm({.id = 1, .guest = gib * 32, .charged = {}});
    CHECK(untouched.capacity(offering()).nodes[0].total == bound.nodes[0].total);
    const auto known = untouched
                           .file("/run/libvirt/qemu/one-1.xml",
                                 "<domstatus><domain><memory>33554432</memory><currentMemory>16777216</"
                                 "currentMemory></domain></domstatus>")
                           .capacity(offering());
    // Each node loses half of 16.2 GiB, in steps of 2 GiB.
    CHECK((known.nodes[0].total == mib * 49536 && known.nodes[1].total == mib * 49536));
}

TEST_CASE("a total has the hugepages in use, and the whole pools only when they are on top") {
    const Policy policy{.headroom = {gib}};
    const Policy on_top{.hugepages_on_top = true, .headroom = {gib}};
    auto host = large().slice("memory.max", "22548578304").hugepages(0, gib, 40, 40);
    CHECK(host.capacity(policy).memory == gib * 20);
    CHECK(with_hook(host).capacity(policy).memory == gib * 20);
    CHECK_HOLDS(raised(host, "hugepages-stranded", policy),
                "warning|the host has 40 GiB of hugepages, but one VM can have at most 20 GiB of them "
                "without 'hugepages = on-top'");
    CHECK(host.capacity(on_top).memory == gib * 40);
    CHECK(raised(host, "hugepages-stranded", on_top).empty());

    // Of the ten pages that are gone, two are nobody's.
    host.hugepages(0, gib, 40, 30).vm({.id = 1, .guest = gib * 8, .hugepages = gib * 8, .nodes = "0"});
    CHECK(host.capacity(policy).memory == gib * 28);
    CHECK(host.capacity(policy).nodes[0].total == gib * 28);
    host.vm(bound_vm(2, gib * 5, "1"));
    CHECK(host.capacity(on_top).memory == gib * 45);
    host.file("/proc/mounts", "cgroup2 /sys/fs/cgroup cgroup2 rw,memory_hugetlb_accounting 0 0");
    CHECK(host.capacity(on_top).memory == gib * 20);
}

TEST_CASE("the pages on offer never fall below those that VMs hold") {
    auto host = large().hugepages(0, gib, 8, 2).vm({.guest = gib * 6, .hugepages = gib * 6});
    CHECK(host.slice("hugetlb.1GB.max", "2147483648").capacity(offering()).nodes[0].pools[0].pages == 6);
}

TEST_CASE("the hook is in force only once libvirt knows of it") {
    using State = Hook::State;
    const auto state = [](const MadeUpHost& host) { return host.read().hook.state; };
    CHECK(state(large()) == State::absent);
    CHECK(state(with_hook(large()).without(std::string(Hook::program))) == State::absent);
    auto host =
        with_hook(large()).file(std::string(Hook::note), "libvirtd 77").file("/run/libvirtd.pid", "77");
    CHECK_HOLDS(raised(host, "hook-not-in-force"), "|systemctl reload libvirtd &&");
    CHECK(state(host.file("/run/libvirtd.pid", "78")) == State::in_force);
    CHECK(state(host.file("/etc/sliceprobe/sliceprobe.conf", "Overcommit = Yes\r")) == State::in_force);
    CHECK(host.file("/etc/sliceprobe/sliceprobe.conf", "Overcommit = No\r").read().hook.word() == "strict");
    CHECK_HOLDS(raised(host.file("/etc/sliceprobe/sliceprobe.conf", "overcomit = yes"), "hook-not-in-force"),
                "a mistake");
    host.link("/usr/lib64/libvirt.so.0", "libvirt.so.0.6005.0");
    CHECK(state(host) == State::in_force);
    CHECK_HOLDS(raised(host.link("/usr/lib64/libvirt.so.0", "libvirt.so.0.6000.0"), "hook-not-in-force"),
                "older than 6.5");
}

TEST_CASE("a neighbour without a limit moves the totals only in steps") {
    std::set<Bytes> totals;
    for (unsigned use = 3072; use < 3072 + 800; use += 10) {
        const auto bytes = std::to_string((mib * use).count);
        totals.insert(large()
                          .cgroup("system.slice/memory.current", bytes)
                          .cgroup("system.slice/memory.numa_stat", "anon N0=" + bytes)
                          .capacity(offering())
                          .memory);
    }
    // With its margin it grows by less than two steps.
    CHECK(totals.size() == 3);
}

TEST_CASE("an overbooked node is named before the kill") {
    auto host = large().vm(bound_vm(1, gib * 40, "1"));
    CHECK(raised(host, "node-overbooked").empty());
    CHECK_HOLDS(raised(MadeUpHost(host).vm(bound_vm(2, gib * 24, "1")), "node-overbooked"),
                "node 1 (one-1, one-2)");

    // An unbound VM has taken the memory that a bound one has yet to touch.
    auto crowded = large().vm({.id = 1, .guest = gib * 30, .charged = gib * 30});
    CHECK(raised(MadeUpHost(crowded).vm(bound_vm(2, gib * 33, "0")), "node-overbooked").empty());
    CHECK_HOLDS(raised(crowded.vm({.id = 2, .guest = gib * 33, .nodes = "0"}), "node-overbooked"),
                "other VMs hold 30 GiB");
}

TEST_CASE("in the offer, a node's used memory is at least what VMs hold there") {
    auto host = large().vm({.guest = mib * 256, .charged = mib * 150, .nodes = "0"});
    host.node_memory(0, gib * 32, gib * 32).slice("memory.current", std::to_string((mib * 150).count));
    CHECK(host.capacity(offering()).nodes[0].used() == mib * 150);
    CHECK(host.capacity().nodes[0].used() == Bytes{});
}

TEST_CASE("a node is near its limit once the guests that are bound to it can take more than is left") {
    const auto near = [](Bytes bound_holds) {
        auto host = large().vm({.id = 1, .guest = gib * 8, .charged = bound_holds, .nodes = "0"});
        const Bytes room = room_of(host.read()).nodes[0].ordinary();
        host.vm({.id = 2, .guest = room, .charged = room - bound_holds - gib});
        return host.slice("memory.current", std::to_string((room - gib).count))
            .capacity(offering())
            .fullness.value_or(Fullness{})
            .nodes_near_limit;
    };
    CHECK(near(gib * 6) == NodeSet{0});
    CHECK(near(gib * 7).empty());
}

#include "support/catch.hpp"
#include "support/checked_host.hpp"

using namespace sliceprobe;

namespace {

Policy offering() {
    return {.headroom = {.automatic = true}};
}

// Two nodes of 64 GiB. The kernel's share of each is half of 1 GiB and 1% of the host: 1,167 MiB.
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
    CHECK(mebibytes_taken(large(), &NodeRoom::kernel) == Sizes{1167, 1167});
    auto host = large().file("/proc/sys/vm/min_free_kbytes", "1048576");
    host.system("node/node1/meminfo",
                "Node 1 MemTotal: 67108864 kB\nNode 1 MemFree: 1 kB\nNode 1 SUnreclaim: 2097152 kB");
    CHECK(mebibytes_taken(host, &NodeRoom::kernel) == Sizes{1024 + 256, 1024 + 256 + 2048});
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
    // 70 GiB do not fit on node 1, which has 65,536 - 1,167 MiB.
    CHECK(mebibytes_taken(host.without("/sys/fs/cgroup/storage.slice/memory")
                              .cgroup("storage.slice/memory.max", "75161927680")) == Sizes{7311, 64368});
}

TEST_CASE("a neighbour without a limit, or with one that says nothing, counts for its use and a margin") {
    auto host = large()
                    .cgroup("user.slice/memory.current", "4294967296")
                    .cgroup("user.slice/memory.numa_stat", "anon N0=4294967296");
    // A quarter more, and half of 1% of the host on each node.
    CHECK(mebibytes_taken(host) == Sizes{5120 + 655, 655});
    CHECK(mebibytes_taken(host.cgroup("user.slice/memory.max", "123695058124")) == Sizes{5120 + 655, 655});
    host.cgroup("user.slice/user-7.slice/memory.max", "2147483648");
    CHECK(mebibytes_taken(host.cgroup("user.slice/memory.max", "max")) ==
          Sizes{5120 + 655 + 1024, 655 + 1024});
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
    CHECK(with_storage(large(), "2,6").capacity({.headroom = {mib}}).nodes[1].total == gib * 38 + mib * 768);
    CHECK(limited.capacity({.headroom = {.turned_off = true}}).memory == gib * 32);
    CHECK_HOLDS(raised(limited, "nothing-offered", {.headroom = {gib * 400}}), "the headroom is 400 GiB");
}

TEST_CASE("an empty host leaves room for small VMs, or with the hook for fifty of them") {
    const auto host = large().slice("memory.max", "107374182400");
    // A guest of 1,024 MiB takes 90.24 more, and totals go in steps of 256 MiB.
    CHECK(host.capacity(offering()).memory == gib * 91 + mib * 768);
    CHECK(with_hook(host).capacity(offering()).memory == gib * 95);
}

TEST_CASE("VMs that oned counts and the host cannot see raise QEMU's share") {
    const auto host = large().slice("memory.max", "68719476736").vm({.guest = gib * 16});
    Policy policy = offering();
    CHECK(host.capacity(policy).memory > gib * 62);
    policy.booked.vms = 41;
    CHECK(host.capacity(policy).memory < gib * 64 - mib * 80 * 41);
}

TEST_CASE("a host that is merely full keeps a total that covers its guests") {
    const Bytes guest = gib * 63 + mib * 200;
    const auto host = large().slice("memory.max", "68719476736").vm({.guest = guest});
    CHECK(host.capacity(offering()).memory == guest);
    CHECK(MadeUpHost(host).vm({.id = 8, .guest = mib * 512}).capacity(offering()).memory < guest + mib * 512);
}

TEST_CASE("what unbound VMs hold comes off their node's total, and not off the host's") {
    const auto bound = large().vm(bound_vm(1, gib * 16, "0")).capacity(offering());
    const auto unbound = large().vm({.id = 1, .guest = gib * 16, .charged = gib * 16}).capacity(offering());
    CHECK(bound.nodes[0].total > gib * 61);
    CHECK((unbound.nodes[0].total > gib * 44 && unbound.nodes[0].total < gib * 47));
    CHECK(unbound.nodes[1].total > gib * 60);
    CHECK(unbound.memory > gib * 122);

    const auto untouched = large().vm({.id = 1, .guest = gib * 16, .charged = {}}).capacity(offering());
    CHECK((untouched.nodes[0].total < gib * 55 && untouched.nodes[1].total < gib * 55));
}

TEST_CASE("a total has the hugepages in use, and with the hook the whole pools") {
    const Policy policy{.headroom = {gib}};
    auto host = large().slice("memory.max", "22548578304").hugepages(0, gib, 40, 40);
    CHECK(host.capacity(policy).memory == gib * 20);
    CHECK_HOLDS(raised(host, "hugepages-stranded", policy),
                "note|40 GiB of hugepages are free, but the next VM can have only 20 GiB");
    CHECK(with_hook(host).capacity(policy).memory == gib * 40);
    CHECK(raised(with_hook(host), "hugepages-stranded", policy).empty());
    CHECK(host.capacity({.hugepages_on_top = true, .headroom = {gib}}).memory == gib * 40);

    // Of the ten pages that are gone, two are nobody's.
    host.hugepages(0, gib, 40, 30).vm({.id = 1, .guest = gib * 8, .hugepages = gib * 8, .nodes = "0"});
    CHECK(host.capacity(policy).memory == gib * 28);
    CHECK(host.capacity(policy).nodes[0].total == gib * 28);
    host.vm(bound_vm(2, gib * 5, "1"));
    CHECK(with_hook(host).capacity(policy).memory == gib * 45);
    host.file("/proc/mounts", "cgroup2 /sys/fs/cgroup cgroup2 rw,memory_hugetlb_accounting 0 0");
    CHECK(with_hook(host).capacity(policy).memory == gib * 20);
}

TEST_CASE("the pages on offer never fall below those that VMs hold") {
    auto host = large().hugepages(0, gib, 8, 2).vm({.guest = gib * 6, .hugepages = gib * 6});
    CHECK(host.slice("hugetlb.1GB.max", "2147483648").capacity(offering()).nodes[0].pools[0].pages == 6);
}

TEST_CASE("the hook is in force only once libvirt knows of it, and while it tests memory") {
    using State = Hook::State;
    const auto state = [](const MadeUpHost& host) { return host.read().hook.state; };
    CHECK(state(large()) == State::absent);
    CHECK(state(with_hook(large()).without(std::string(Hook::program))) == State::absent);
    auto host =
        with_hook(large()).file(std::string(Hook::note), "libvirtd 77").file("/run/libvirtd.pid", "77");
    CHECK_HOLDS(raised(host, "hook-not-in-force"), "|systemctl reload libvirtd &&");
    CHECK(state(host.file("/run/libvirtd.pid", "78")) == State::in_force);
    CHECK(state(host.file("/etc/sliceprobe/sliceprobe.conf", "Overcommit = Yes\r")) == State::permissive);
    CHECK_HOLDS(raised(host.file("/etc/sliceprobe/sliceprobe.conf", "overcomit = yes"), "hook-not-in-force"),
                "a mistake");
}

TEST_CASE("the totals stand still while use hovers, even at a step") {
    Policy policy = offering();
    std::set<std::vector<Bytes>> reports;
    for (unsigned round = 0; round < 40; ++round) {
        // It swings by 200 MiB with its margin, which is most of a node's step.
        const auto use = std::to_string((gib * 3 + mib * (round % 2 == 0 ? 160 : 0)).count);
        auto host = large()
                        .cgroup("system.slice/memory.current", use)
                        .cgroup("system.slice/memory.numa_stat", "anon N0=" + use);
        const auto offer = host.capacity(policy).offer.value_or(Offer{});
        policy.offered_before = offer.steady_figures();
        reports.insert(policy.offered_before);
    }
    CHECK(reports.size() == 1);
    CHECK(large().capacity(policy).memory > policy.offered_before.at(0) + gib * 3);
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

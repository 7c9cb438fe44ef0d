#include "model/findings/table.hpp"
#include "support/catch.hpp"
#include "support/checked_host.hpp"

using namespace sliceprobe;

namespace {

const char* const vm_drop_in = "/etc/systemd/system/machine.slice.d/10-limits.conf";

MadeUpHost with_spare_core() {
    return sound().cpuset("machine.slice", "1-2,5-6");
}

}  // namespace

TEST_CASE("a host that only limits machine.slice has no warning") {
    auto host = MadeUpHost().cpuset("machine.slice", "1-3,5-7").slice("memory.max", "4294967296");
    CHECK_FALSE(any_warning(checked(host)));
    host.cgroup("system.slice/memory.max", "max")
        .process(1, "systemd", "/init.scope", "0-7")
        .process(9, "ksoftirqd/2", "/", "2", true);
    CHECK_FALSE(any_warning(checked(host)));
    CHECK_HOLDS(raised(MadeUpHost(), "not-partitioned"), "note|");
    CHECK_HOLDS(raised(host, "no-headroom"), "note|");
    CHECK(raised(host, "not-partitioned").empty());
}

TEST_CASE("VMs outside the slice are named, and no remedy confines them") {
    const Findings found =
        checked(sound().cgroup("machine/qemu-1-one-7.libvirt-qemu/memory.current", "4096"));
    CHECK_HOLDS(raised(found, "vms-outside-slice"), "warning|one-7 runs in /machine,");
    CHECK(std::ranges::all_of(found, [](const Finding& f) { return f.remedy.empty(); }));
    CHECK_HOLDS(raised(MadeUpHost().on_v1().vm({.parent = "production.slice"}), "vms-outside-slice"),
                "/production.slice");
    CHECK_HOLDS(raised(sound().process(70, "CPU 0/KVM", "/system.slice/libvirtd.service", "0,4"),
                       "vms-outside-slice"),
                "libvirtd.service");
    CHECK(raised(sound().vm({.parent = "machine.slice/machine-gpu.slice"}), "vms-outside-slice").empty());
}

TEST_CASE("a CPU has an owner at any depth") {
    auto host = with_spare_core()
                    .cpuset("system.slice/ovs.service/pmd", "3,7")
                    .cgroup("system.slice/ovs.service/pmd/cpuset.cpus.partition", "isolated");
    CHECK(raised(host, "lost-cpus").empty());
    host = sound().cgroup("storage.slice/memory.max", "max").cpuset("storage.slice/osd.service", "3,7");
    CHECK_HOLDS(raised(host, "shared-cpus"), "warning|/storage.slice/osd.service also holds CPU 3,7");
}

TEST_CASE("a slice that is configured but stopped is started, and keeps its CPUs") {
    const Findings found = checked(with_spare_core().file(
        "/etc/systemd/system.control/storage.slice.d/50-AllowedCPUs.conf", "[Slice]\nAllowedCPUs=3 7"));
    CHECK_HOLDS(raised(found, "slice-stopped"), "|systemctl start storage.slice");
    CHECK(raised(found, "lost-cpus").empty());
}

TEST_CASE("CPUs without load balancing, however that came about") {
    CHECK_HOLDS(raised(sound().slice("cpuset.cpus.partition", "isolated"), "unbalanced-cpus"),
                "CPU 1-3,5-7 is in an isolated partition");
    CHECK(raised(sound().slice("cpuset.cpus.partition", "root"), "unbalanced-cpus").empty());
    auto v1 = MadeUpHost()
                  .on_v1()
                  .cgroup("cpuset/machine.slice/cpuset.cpus", "1-3,5-7")
                  .cgroup("cpuset/machine.slice/cpuset.sched_load_balance", "0");
    CHECK(raised(v1.cgroup("cpuset/cpuset.sched_load_balance", "1"), "unbalanced-cpus").empty());
    CHECK_HOLDS(raised(v1.cgroup("cpuset/cpuset.sched_load_balance", "0"), "unbalanced-cpus"),
                "sched_load_balance");
    CHECK(
        raised(v1.cgroup("cpuset/machine.slice/cpuset.sched_load_balance", "1"), "unbalanced-cpus").empty());
}

TEST_CASE("what is configured against what the kernel enforces, in both directions") {
    const auto fault = [](const std::string& text, MadeUpHost host = sound()) {
        return raised(host.file(vm_drop_in, text), "setting-not-in-force");
    };
    CHECK(fault("[Slice]\nAllowedCPUs=1-3 5-7\nMemoryMax=50%").empty());
    CHECK_HOLDS(fault("[Slice]\nAllowedCPUs=2-3"), "warning|machine.slice: AllowedCPUs in");
    CHECK_HOLDS(fault("[Slice]\nAllowedCPUs="),
                "warning|machine.slice: the unit has no AllowedCPUs, but the kernel has 1-3,5-7");
    CHECK_HOLDS(fault("[Slice]\nMemoryMax=2G"), "MemoryMax in");
    CHECK_HOLDS(fault("[Slice]\nCPUQuota=200%"), "the kernel has no quota");
    CHECK_HOLDS(fault("[Slice]\nAllowedCPUs=2-7", MadeUpHost().on_v1()), "cgroup v1");
    CHECK_HOLDS(fault("[Slice]"), "note|");
    CHECK_HOLDS(raised(sound().slice("cpuset.cpus", "40-50"), "setting-not-in-force"),
                "the kernel gives it 1-3,5-7");
}

TEST_CASE("a line that systemd passes over is named, whether or not the slice runs") {
    for (const char* text :
         {"AllowedCPUs=2", "[Service]\nAllowedCPUs=2", "[Slice]\nAllowedCpus=2", "[Slice]\nAllowedCPUs=60"}) {
        auto host = sound().file(vm_drop_in, text);
        CHECK_HOLDS(raised(host, "setting-not-in-force"),
                    std::string("warning|machine.slice: ") + vm_drop_in);
        CHECK_HOLDS(raised(host.without("/sys/fs/cgroup/machine.slice"), "slice-absent"),
                    std::string("systemd passes over ") + vm_drop_in);
    }
}

TEST_CASE("no room for QEMU is a warning before the kill") {
    CHECK(raised(sound().vm({.guest = gib * 3}), "no-room-for-qemu").empty());
    CHECK_HOLDS(raised(sound().vm({.guest = gib * 4}), "no-room-for-qemu"), "warning|the guests");
    CHECK(raised(sound().vm({.guest = gib * 4, .hugepages = gib * 4}), "no-room-for-qemu").empty());
    auto full = sound().slice("memory.current", "4290000000");
    CHECK_HOLDS(raised(full, "no-room-for-qemu"), "cannot reclaim");
    CHECK(raised(full.slice("memory.stat", "active_file 2000000000"), "no-room-for-qemu").empty());
}

TEST_CASE("a kill that the slice's limit did not cause, and kills in other slices") {
    CHECK_HOLDS(raised(sound().slice("memory.events", "max 0\noom_kill 1"), "oom-kills"),
                "never reached its limit");
    CHECK(raised(sound().slice("memory.events", "max 9\noom_kill 1"), "oom-kills").find("never") ==
          std::string::npos);
    CHECK_HOLDS(
        raised(sound().cgroup("system.slice/memory.events", "max 9\noom_kill 3"), "oom-kills-elsewhere"),
        "is 3 in /sys/fs/cgroup/system.slice");
}

TEST_CASE("host work on the VMs' CPUs") {
    auto host = sound().cgroup("ovs.slice/memory.max", "max");
    CHECK(raised(host.process(5, "idle", "/ovs.slice", "0-7").process(6, "own", "/ovs.slice", "4"),
                 "pinned-thread")
              .empty());
    CHECK(raised(host.process(900, "pmd-c02", "/ovs.slice/ovs.service", "2"), "pinned-thread") ==
          "warning|pmd-c02 (thread 900) is pinned to CPU 2|");
    CHECK(raised(host, "pinned-thread", {.isolate = {2, 6}}).empty());

    host.file("/proc/interrupts",
              " CPU0\n 30: 5 PCI-MSI 1-edge  eth0-rx\n 31: 5 PCI-MSI 2-edge  nvme0q3\n 32: 0 PCI-MSI 3-edge  "
              "idle\n 33: 1 PCI-MSI 4-edge  ahci\nLOC: 5 timer");
    for (const std::string irq : {"30", "31", "32", "33"})
        host.file("/proc/irq/" + irq + "/effective_affinity_list", "3");
    CHECK(raised(host, "interrupts-on-vm-cpus") == "note|eth0-rx (IRQ 30) on CPU 3, ahci (IRQ 33) on CPU 3|");
    // It has been steered, and has not fired since.
    host.file("/proc/irq/33/smp_affinity_list", "0,4");
    CHECK(raised(host, "interrupts-on-vm-cpus") == "note|eth0-rx (IRQ 30) on CPU 3|");
}

TEST_CASE("faults between the other slices") {
    CHECK(raised(sound().cpuset("user.slice", "0,4"), "slices-overlap").empty());
    CHECK_HOLDS(raised(sound().cpuset("storage.slice", "0,4"), "slices-overlap"),
                "storage.slice and system.slice both hold CPU 0,4");
    CHECK_HOLDS(raised(sound().cpuset("storage.slice", "4").cpuset("system.slice", "0"), "slices-overlap"),
                "storage.slice has CPU 4");
    CHECK(parse_finding_names("Slices-Split-Core", {}) == std::vector<std::string>{"slices-overlap"});
}

TEST_CASE("the host's own slices get no advice about VMs, and v2 none about v1") {
    const auto host = with_spare_core().hugepages(0, gib, 2).vm({});
    for (const auto& finding : checked(host, {}, "system.slice")) {
        CHECK_FALSE((finding.name.starts_with("hugepages") || finding.name.starts_with("vms") ||
                     finding.name == "no-headroom"));
        CHECK(finding.consequence.find("v1") == std::string::npos);
    }
}

TEST_CASE(
    "memory on a node without CPUs is a warning unless the slice lists it, and so is a CPU that is not "
    "there") {
    auto host = MadeUpHost().system("node/node1/cpulist", "");
    CHECK_HOLDS(raised(host, "cpuless-memory"), "warning|4 GiB of the total is on node 1");
    CHECK(raised(host.slice("cpuset.mems", "0-1"), "cpuless-memory").empty());
    CHECK_HOLDS(raised(sound(), "no-such-cpu", {.isolate = {7, 15}}), "warning|isolate lists CPU 15,");
}

TEST_CASE("two pinned VMs on one CPU, far memory, and a pin that the kernel has overruled") {
    auto host = sound()
                    .vm({.id = 1, .vcpus = {"1"}})
                    .vm({.id = 2, .vcpus = {"1", "5"}})
                    .vm({.id = 3, .vcpus = {"2"}});
    CHECK(raised(host, "shared-pin") == "note|one-1, one-2 share CPU 1|");
    CHECK(raised(host, "vm-memory-far") == "note|one-3 runs on node 1, and has 528 MiB far from it|");
    CHECK_HOLDS(raised(host.file("/proc/3000/task/3001/status", "Cpus_allowed_list:\t1,5"), "pin-differs"),
                "one-3 is pinned to CPU 2, but runs on 1,5");
}

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "model/partition/plan.hpp"
#include "parsers/kernel/hardware.hpp"
#include "parsers/partition/layout.hpp"
#include "support/catch.hpp"
#include "support/checked_host.hpp"

using namespace sliceprobe;

namespace {

constexpr const char* one_core = "[system.slice]\ncores = 1\n";
constexpr const char* ovs_cgroup = "/system.slice/ovs-vswitchd.service";

/// Node 0 has the cores 0-3 and node 1 has 4-7. Their siblings are 8 higher.
MadeUpHost eight_cores() {
    return MadeUpHost({2, 4, 2, gib * 64}).cpuset("system.slice", "0-15").cpuset("machine.slice", "0-15");
}

Plan plan_beside(const MadeUpHost& host, const std::string& layout) {
    Facts facts = facts_of(host);
    facts.around.services.lists_all = true;
    return make_plan(parse_layout({"layout", layout}), facts,
                     read_hardware(host.source(), facts.host.topology));
}

std::string refused(const MadeUpHost& host, const std::string& layout = one_core) {
    return fmt::to_string(fmt::join(plan_beside(host, layout).refusals, "\n"));
}

std::string warned(const MadeUpHost& host, const std::string& layout) {
    return fmt::to_string(fmt::join(plan_beside(host, layout).warnings, "\n"));
}

std::string transaction(const char* pairs, bool is_difference) {
    return fmt::format(
        R"(OVSDB JSON 1 0{}{{"Port":{{"p":{{}}}},"Open_vSwitch":{{"u":{{"other_config":["map",[{}]]}}}},"_is_diff":{}}}{})",
        '\n', pairs, is_difference, '\n');
}

}  // namespace

TEST_CASE("a polling thread is named, and the lines that are given keep it") {
    const auto host = eight_cores()
                          .process(901, "pmd-c02", ovs_cgroup, "2")
                          .process(902, "dpdk-intr", ovs_cgroup, "0-1,3-9,11-15");
    CHECK(refused(host) ==
          "ovs-vswitchd.service needs CPU 2 for thread pmd-c02 (901), which system.slice would not have; to "
          "keep that, add "
          "[ovs_vswitchd.slice] with 'cpus = 2,10' and 'services = ovs-vswitchd.service'");
    const std::string keeping =
        std::string(one_core) + "[ovs_vswitchd.slice]\ncpus = 2,10\nservices = ovs-vswitchd.service";
    CHECK(refused(host, keeping).empty());
    CHECK_HOLDS(warned(host, keeping), "Restart ovs-vswitchd.service straight after apply");
    CHECK(plan_beside(host, std::string(one_core) + "[net.slice]\ncores = 1\nservices = ovs-*")
              .target.find("net.slice")
              ->cpus == CpuSet{2, 10});
    CHECK(plan_beside(host, "[system.slice]\ncores = 2").system().cpus == CpuSet{0, 2, 8, 10});
}

TEST_CASE("a thread that keeps one of its CPUs, or has only inherited them, is not stranded") {
    CHECK(refused(eight_cores().process(901, "worker", ovs_cgroup, "0-3")).empty());
    CHECK(refused(eight_cores()
                      .process(1, "systemd", "/init.scope", "0-3")
                      .process(901, "osd", "/system.slice/osd.service", "0-3"),
                  std::string(one_core) + "[disk.slice]\ncpus = 7,15\nservices = osd")
              .empty());
}

TEST_CASE("DPDK's masks count while Open vSwitch is down, as its log of transactions leaves them") {
    const std::string start = transaction(R"(["dpdk-init","true"],["pmd-cpu-mask","0xC"])", false);
    const auto with = [&](const std::string& more) {
        return refused(eight_cores().file("/etc/openvswitch/conf.db", start + more));
    };
    CHECK_HOLDS(with(""), "CPU 2-3 for pmd-cpu-mask");
    CHECK_HOLDS(with(transaction(R"(["pmd-cpu-mask","20"])", true)), "CPU 5 for pmd-cpu-mask");
    CHECK(with(transaction(R"(["pmd-cpu-mask","0xC"])", true)).empty());
    CHECK(with(transaction(R"(["pmd-cpu-mask","0xC"])", false)).empty());
    // No other slice can have the first core.
    CHECK_HOLDS(with(transaction(R"(["dpdk-lcore-mask","1"])", true)),
                "put 'cpus = 0,2-3,8,10-11' under [system.slice]");
}

TEST_CASE("a service's CPUAffinity is read as systemd reads it") {
    auto host = eight_cores().file("/usr/lib/systemd/system/a-b@.service", "[Service]\nCPUAffinity=0");
    CHECK(refused(host).empty());
    host.file("/etc/systemd/system/a-.service.d/cpus.conf",
              "[Service]\r\nCPUAffinity=\r\nCPUAffinity=4 5\r\nCPUAffinity=6");
    CHECK_HOLDS(refused(host), "a-b@.service needs CPU 4-6 for CPUAffinity");
    CHECK(refused(host.file("/etc/systemd/system/a-b@.service.d/slice.conf", "[Service]\nSlice=own.slice"))
              .empty());
    CHECK(refused(
              eight_cores().file("/etc/systemd/system/gone.service.d/cpus.conf", "[Service]\nCPUAffinity=4"))
              .empty());
}

TEST_CASE("an entry of services that matches no unit is named") {
    const auto host = eight_cores()
                          .file("/etc/systemd/system/ceph-0f5d@.service", "")
                          .cgroup("machine.slice/libpod-1a.scope/memory.max", "max");
    const auto with = [&](const std::string& entries) {
        return warned(host, "[disk.slice]\nservices = " + entries);
    };
    CHECK_HOLDS(with("ceph-osd@.service"),
                "matches ceph-osd@.service, so nothing moves. It has ceph-0f5d@.service, which 'ceph-*'");
    CHECK_HOLDS(with("ceph-*"), "podman runs containers in machine.slice");
    for (const char* entries :
         {"ceph-* libpod-*", "ceph-0f5d@osd.1.service libpod-*.scope", "ceph-*@.service libpod-*"})
        CHECK((with(entries).find("No unit") == std::string::npos &&
               with(entries).find("podman") == std::string::npos));
    for (const char* entry : {"ceph*", "ceph-*@osd.*.service", "systemd-*", "machine-*.scope"})
        CHECK_REFUSED(with(entry), entry);
}

TEST_CASE("a VM's list of CPUs may shrink, but not vanish, and nor may its emulator's") {
    const std::string layout = std::string(one_core) + "[disk.slice]\ncpus = 4,12";
    CHECK(refused(eight_cores().vm({.vcpus = {"4-7,12-15"}}), layout).empty());
    CHECK_HOLDS(refused(eight_cores().vm({.vcpus = {"4,12"}}), layout), "one-7 is pinned to CPU 4,12");
    for (const std::string thread : {"emulator", "iothread1"}) {
        const auto pin =
            R"(machine.slice/machine-qemu\x2d8\x2done\x2d7.scope/libvirt/)" + thread + "/cpuset.cpus";
        CHECK_HOLDS(refused(eight_cores().vm({.vcpus = {"5"}}).cgroup(pin, "0,8"), layout),
                    "the " + thread + " of one-7 is pinned to CPU 0,8");
        CHECK(refused(eight_cores().vm({.vcpus = {"5"}}).cgroup(pin, "0-1"), layout).empty());
    }
}

TEST_CASE("a bridge without ports is no absent device") {
    const auto host = eight_cores().file("/sys/class/net/br-ex/uevent", "");
    CHECK_REFUSED(plan_beside(host, "[disk.slice]\ncores = 1\nnear = br-ex"), "name one of its ports");
    CHECK_REFUSED(plan_beside(host, "[disk.slice]\ncores = 1\nnear = br-in"), "no such device");
}

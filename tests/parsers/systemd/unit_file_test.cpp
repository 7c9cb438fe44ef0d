#include "support/catch.hpp"
#include "support/made_up_host.hpp"

using namespace sliceprobe;

namespace {

const char* const vendor_unit = "/usr/lib/systemd/system/machine.slice";

MadeUpHost with_unit(const std::string& settings) {
    return MadeUpHost().without("/sys/fs/cgroup/machine.slice").file(vendor_unit, "[Slice]\n" + settings);
}

}  // namespace

TEST_CASE("an absent machine.slice takes its limits from its unit") {
    const auto host =
        with_unit("AllowedCPUs=1 2-3, 60\nAllowedMemoryNodes = 1\nMemoryMax=1.5G\nCPUQuota=250.9%");
    const auto capacity = host.capacity();
    CHECK(capacity.allowed.ranges() == "1-3");
    CHECK(capacity.mems.ranges() == "1");
    CHECK(capacity.memory == mib * 1536);
    CHECK(capacity.cpu == 250);
    CHECK(host.read().slice.from_unit.size() == 4);
}

TEST_CASE("sizes, percentages and resets") {
    const auto memory = [](const std::string& settings) { return with_unit(settings).capacity().memory; };
    CHECK(memory("MemoryMax=25%") == gib * 2);
    CHECK(memory("MemoryMax=1G 512M") == mib * 1536);
    CHECK(memory("MemoryMax=10000") == Bytes{8192});
    CHECK(memory("MemoryLimit=1G") == gib);
    CHECK(memory("MemoryMax=1G\nMemoryMax=infinity") == gib * 8);
    CHECK(memory("MemoryMax=1G\nMemoryMax=") == gib * 8);
    CHECK(memory("[Unit]\nMemoryMax=1G") == gib * 8);
    CHECK(memory("# MemoryMax=1G\r\nMemoryMax=\\\r\n; x\r\n 2G\r") == gib * 2);
    for (const std::string bad :
         {"MemoryMax=4GB!", "MemoryMax=4g", "MemoryMax=0", "CPUQuota=5", "AllowedCPUs=3-1"}) {
        CHECK_REFUSED(memory(bad), "machine.slice:2: " + bad.substr(0, bad.find('=')));
    }
}

TEST_CASE("lists add up until one is empty, and one outside the root's gets the root's") {
    CHECK(with_unit("AllowedCPUs=1\nAllowedCPUs=2").capacity().allowed.ranges() == "1-2");
    CHECK(with_unit("AllowedCPUs=1\nAllowedCPUs=\nAllowedCPUs=2").capacity().allowed.ranges() == "2");
    CHECK(with_unit("AllowedCPUs=60").capacity().allowed.ranges() == "0-7");
}

TEST_CASE("drop-ins apply in name order, and of one name the higher folder wins") {
    auto host = with_unit("MemoryMax=1G");
    const auto after = [&](const std::string& path, const std::string& size) {
        return host.file(path, "[Slice]\nMemoryMax=" + size).capacity().memory;
    };
    CHECK(after("/run/systemd/system/machine.slice.d/50-a.conf", "2G") == gib * 2);
    CHECK(after("/etc/systemd/system.control/machine.slice.d/10-a.conf", "3G") == gib * 2);
    CHECK(after("/etc/systemd/system.control/machine.slice.d/50-a.conf", "4G") == gib * 4);
    CHECK(after("/etc/systemd/system/machine.slice.d/90-a.conf.bak", "5G") == gib * 4);
    CHECK(after("/usr/lib/systemd/system/slice.d/60-all.conf", "6G") == gib * 6);
}

TEST_CASE("a running slice ignores its unit, and on v1 the unit sets no cpuset") {
    auto host = with_unit("AllowedCPUs=1\nMemoryMax=1G").slice("memory.max", "max");
    CHECK(host.capacity().memory == gib * 8);

    host.on_v1().cgroup("cpuset/machine.slice/cpuset.cpus", "2-3").cgroup("systemd/tasks", "");
    host.file("/proc/mounts",
              host.recording().files.at("/proc/mounts") + "c /sys/fs/cgroup/systemd cgroup name=systemd 0 0");
    CHECK(host.capacity().memory == gib);
    CHECK(host.capacity().allowed.ranges() == "2-3");
    CHECK(host.cgroup("systemd/machine.slice/tasks", "").capacity().memory == gib * 8);
}
TEST_CASE("a setting that systemd overrides does not count, however it is written") {
    const auto memory = [](const std::string& settings) { return with_unit(settings).capacity().memory; };
    CHECK(memory("MemoryMax=400M\nMemoryLimit=400%") == mib * 400);
    CHECK(memory("MemoryLimit=1G\nMemoryLow=1M") == gib * 8);
    CHECK(memory("MemoryLimit=1G\nMemoryMax=infinity\nMemoryLow=0") == gib);
    CHECK(memory("MemoryMax=4g\nMemoryMax=+512M") == mib * 512);
    CHECK(memory("MemoryMax=250\u2030") == gib * 2);
}

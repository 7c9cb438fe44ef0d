#include "parsers/kernel/hardware.hpp"

#include "probe/commands.hpp"
#include "support/catch.hpp"
#include "support/made_up_host.hpp"

using namespace sliceprobe;

namespace {

MadeUpHost with_devices() {
    MadeUpHost host;
    const auto add = [&](const std::string& kind, const std::string& folder) {
        host.link("/sys/class/" + kind + folder.substr(folder.rfind('/')), "../../devices/" + folder)
            .file("/sys/devices/" + folder + "/uevent", "secret");
    };
    for (const auto& [address, node] : {std::pair{"0000:01:00.0", "0"},
                                        {"0000:81:00.0", "1"},
                                        {"0000:82:00.0", "1"},
                                        {"0000:90:00.0", "-1"}}) {
        host.file(fmt::format("/sys/devices/pci0/{}/numa_node", address), node)
            .link(fmt::format("/sys/bus/pci/devices/{}", address),
                  fmt::format("../../../devices/pci0/{}", address));
    }
    for (const char* folder :
         {"pci0/0000:01:00.0/net/eth0", "pci0/0000:81:00.0/virtio1/net/eth1", "pci0/0000:90:00.0/net/eth2",
          "pci0/0000:01:00.0/usb1/net/enx0123456789ab", "virtual/net/bond0", "virtual/net/bond0.7",
          "virtual/net/br0", "virtual/net/secret-0"}) {
        add("net", folder);
    }
    for (const char* lower : {"bond0/lower_eth0", "bond0/lower_eth1", "bond0.7/lower_bond0",
                              "br0/lower_bond0.7", "br0/lower_secret-0"})
        host.link(fmt::format("/sys/devices/virtual/net/{}", lower), "..");
    for (const char* folder :
         {"pci0/0000:82:00.0/nvme/nvme0/nvme0n1", "pci0/0000:82:00.0/nvme/nvme0/nvme0n1/nvme0n1p1",
          "virtual/block/md0", "virtual/block/dm-0", "virtual/block/loop0",
          "virtual/nvme-subsystem/nvme-subsys1/nvme1n1"}) {
        add("block", folder);
    }
    host.file("/sys/devices/pci0/0000:82:00.0/nvme/nvme0/nvme0n1/nvme0n1p1/partition", "1")
        .file("/sys/devices/virtual/block/dm-0/dm/name", "secret-lv");
    host.link("/sys/devices/virtual/nvme-subsystem/nvme-subsys1/nvme1",
              "../../../pci0/0000:01:00.0/nvme/nvme1");
    return host.link("/sys/devices/virtual/block/md0/slaves/nvme0n1p1", "..")
        .link("/sys/devices/virtual/block/dm-0/slaves/md0", "..");
}

std::string nodes_by_device(const FileSource& source) {
    std::string text;
    for (const auto& device : read_hardware(source, MadeUpHost().read().topology).devices) {
        if (!device.name.starts_with("enx"))
            text += fmt::format("{}={}{} ", device.name, device.nodes.ranges(),
                                device.has_unknown_node ? "?" : "");
    }
    return text;
}

}  // namespace

TEST_CASE(
    "a device's nodes are found through bonds, VLANs, bridges, md and device-mapper, also in a recording") {
    const std::string expected =
        "bond0=0-1 bond0.7=0-1 br0=0-1 eth0=0 eth1=1 eth2=? dm-0=1 md0=1 nvme0n1=1 nvme0n1p1=1 nvme1n1=0 "
        "0000:01:00.0=0 0000:81:00.0=1 0000:82:00.0=1 0000:90:00.0=? ";
    CHECK(nodes_by_device(with_devices().source()) == expected);
    const std::string text = record_command.run({}, {}, with_devices().source()).text;
    CHECK((text.find("secret") == std::string::npos && text.find("0123456789ab") == std::string::npos));
    CHECK(nodes_by_device(RecordingSource(parse_recording({"again", text}), "")) == expected);
    CHECK_HOLDS(explain_command.run({}, {}, with_devices().source()).text,
                "devices: bond0, bond0.7, br0, eth1; dm-0, md0, nvme0n1\n");
}

TEST_CASE("the last cache is the highest, and hybrid CPUs have kinds") {
    MadeUpHost host;
    for (const auto& [cpu, mask] : {std::pair{0, "33"}, {2, "00000000,000000cc"}}) {
        const auto folder = fmt::format("cpu/cpu{}/cache/index", cpu);
        host.system(folder + "0/level", "1")
            .system(folder + "0/shared_cpu_list", "0")
            .system(folder + "3/level", "3")
            .system(folder + "3/shared_cpu_map", mask);
    }
    const auto read = [&] { return read_hardware(host.source(), host.read().topology); };
    CHECK(read().caches == std::vector<CpuSet>{{0, 1, 4, 5}, {2, 3, 6, 7}});
    CHECK(read().kinds.empty());
    host.file("/sys/devices/cpu_core/cpus", "0,4").file("/sys/devices/cpu_atom/cpus", "1-3,5-7");
    CHECK(read().kinds.at(0) == CpuSet{0, 4});
}

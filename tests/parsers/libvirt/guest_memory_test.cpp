#include "parsers/libvirt/domain.hpp"
#include "parsers/libvirt/qemu_command.hpp"
#include "support/catch.hpp"
#include "support/made_up_host.hpp"

using namespace sliceprobe;

namespace {

std::vector<MemoryPart> parts_of(const std::string& elements) {
    return parse_domain({"xml", "<domain><memory unit='G'>8</memory>" + elements + "</domain>"}).memory;
}

Bytes ballooned_with(const std::string& elements) {
    return size_of(parts_of("<currentMemory unit='G'>2</currentMemory>" + elements));
}

std::string device_of(const char* attributes, const std::string& target = "",
                      const std::string& source = "") {
    return fmt::format(
        "<devices><memory {}><source>{}</source><target><size "
        "unit='G'>3</size>{}</target></memory></devices>",
        attributes, source, target);
}

QemuCommand started_with(std::string line) {
    std::ranges::replace(line, ' ', '\0');
    return parse_qemu_command(line);
}

}  // namespace

TEST_CASE("a balloon counts only where it can give memory back") {
    for (const char* elements : {"", "<devices><memballoon model='virtio'/><hostdev type='usb'/></devices>"})
        CHECK(ballooned_with(elements) == gib * 2);
    for (const char* device :
         {"<memballoon model='none'/>", "<memballoon model='virtio' autodeflate='on'/>",
          "<hostdev type='pci'/>", "<hostdev type='mdev'/>", "<interface type='hostdev'/>",
          "<interface type='vdpa'/>", "<disk type='nvme'/>",
          "<interface type='network'><actual type='hostdev'/></interface>"})
        CHECK(ballooned_with(fmt::format("<devices>{}</devices>", device)) == gib * 8);
    for (const char* backing : {"<locked/>", "<allocation mode='immediate'/>", "<hugepages/>"})
        CHECK(ballooned_with(fmt::format("<memoryBacking>{}</memoryBacking>", backing)) == gib * 8);
    CHECK(ballooned_with("<launchSecurity type='sev-snp'/>") == gib * 8);
    CHECK(size_of(parts_of("<currentMemory unit='G'>9</currentMemory>")) == gib * 8);
}

TEST_CASE("each memory device has its own rule") {
    CHECK(size_of(parts_of(device_of("model='dimm'"))) == gib * 8);
    CHECK(size_of(parts_of(device_of("model='nvdimm' access='private'"))) == gib * 8);
    for (const char* model : {"model='nvdimm' access='shared'", "model='virtio-pmem'", "model='sgx-epc'"})
        CHECK(size_of(parts_of(device_of(model))) == gib * 5);
    CHECK(size_of(parts_of(device_of("model='virtio-mem'", "<requested unit='G'>1</requested>"))) == gib * 6);
    CHECK(size_of(parts_of(device_of("model='virtio-mem'",
                                     "<requested>0</requested><current unit='G'>2</current>"))) == gib * 7);
    CHECK(parts_of(device_of("model='dimm'", "", "<nodemask>1</nodemask><pagesize unit='M'>2</pagesize>")) ==
          std::vector<MemoryPart>{{gib * 3, mib * 2, {1}}, {gib * 5}});
}

TEST_CASE("each cell has its own pages and its own binding") {
    CHECK(
        parts_of(
            "<cpu><numa><cell id='0' memory='1' unit='G'/><cell id='1' memory='2' unit='G'/></numa></cpu>"
            "<memoryBacking><hugepages><page size='1' unit='G' nodeset='1'/></hugepages></memoryBacking>"
            "<numatune><memory nodeset='0-1'/><memnode cellid='1' mode='strict' nodeset='1'/></numatune>") ==
        std::vector<MemoryPart>{{gib, std::nullopt, {0, 1}}, {gib * 2, gib, {1}}});
    CHECK(parts_of("<numatune><memory mode='interleave' nodeset='1'/></numatune>") ==
          std::vector<MemoryPart>{{gib * 8}});
}

TEST_CASE("QEMU's command line gives the same parts in both of its syntaxes, and after redaction") {
    const std::vector<MemoryPart> parts{{gib, std::nullopt, {0, 2}}, {gib * 2}};
    for (
        const char* objects :
        {R"(-object {"qom-type":"memory-backend-ram","id":"ram-node0","size":1073741824,"host-nodes":[0,2],"policy":"bind"} )"
         R"(-object {"id":"memua-x","size":9663676416} -device {"driver":"virtio-mem-pci","memdev":"memua-x","requested-size":2147483648})",
         "-object memory-backend-ram,id=ram-node0,size=1G,host-nodes=0,host-nodes=2,policy=bind "
         "-object memory-backend-ram,id=memua-x,size=2G,host-nodes=1,policy=preferred -device "
         "pc-dimm,memdev=memua-x"}) {
        const QemuCommand command = started_with(fmt::format("qemu -m size=1G,maxmem=16G {}", objects));
        CHECK((command.parts == parts && command.memory == gib * 3 && command.most_memory == gib * 16));
        const QemuCommand again = parse_qemu_command(command.text());
        CHECK((again.parts == parts && again.memory == gib * 3 && again.most_memory == gib * 16));
    }
}

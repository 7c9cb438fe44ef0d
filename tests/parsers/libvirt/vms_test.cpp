#include "parsers/libvirt/vms.hpp"

#include "parsers/libvirt/qemu_command.hpp"
#include "probe/commands.hpp"
#include "support/catch.hpp"
#include "support/checked_host.hpp"

using namespace sliceprobe;

namespace {

std::vector<Vm> vms_on(const FileSource& source) {
    return read_vms(source, read_cgroup_tree(source), {}, VmDetail::all);
}

QemuCommand command_of(std::string line) {
    std::ranges::replace(line, ' ', '\0');
    return parse_qemu_command(line);
}

}  // namespace

TEST_CASE("a VM reads the same on v1 and v2") {
    for (auto host : {MadeUpHost(), MadeUpHost().on_v1()}) {
        const auto vms = vms_on(host.vm({.hugepages = mib * 2, .vcpus = {"2", "1,5"}}).source());
        REQUIRE(vms.size() == 1);
        const Vm& vm = vms[0];
        CHECK((vm.name == "one-7" && vm.guest_memory == mib * 512 && vm.charged == mib * 528 &&
               vm.hugepages == mib * 2));
        CHECK(vm.measured_overhead(false) == mib * 18);
        CHECK(vm.memory_by_node == std::map<unsigned, Bytes>{{0, mib * 528}});
        REQUIRE(vm.vcpus.size() == 2);
        CHECK(vm.affinity_of(vm.vcpus[1]).cpus == CpuSet{1, 5});
        CHECK((vm.vcpus[0].waited == std::chrono::milliseconds(1500) &&
               vm.vcpus[0].throttled == std::chrono::milliseconds(250)));
    }
}

TEST_CASE("a VM that has lost any one of its files, as while it starts or ends, is no error") {
    const auto whole = sound().vm({.vcpus = {"2"}});
    for (const auto& entry : whole.recording().files) {
        if (entry.first.find("qemu") == std::string::npos && !entry.first.starts_with("/proc/7000")) continue;
        CHECK(vms_on(MadeUpHost(whole).without(entry.first).source()).at(0).name == "one-7");
    }
}

TEST_CASE("QEMU's sizes") {
    CHECK(command_of("qemu -m 512").memory == mib * 512);
    CHECK(command_of("qemu -m 1.5G,slots=2").memory == mib * 1536);
    CHECK(
        command_of(
            R"(qemu -m size=1048576k,maxmem=9G -object {"id":"memdimm0","size":1073741824} -object {"id":"pc.ram","size":5})")
            .memory == gib * 2);
    CHECK(command_of("qemu -name guest=a,,b,debug-threads=on").name == "a,b");
    CHECK_FALSE(command_of("swtpm socket -m").memory);
}

TEST_CASE("a recording gives the same report without names or secrets, and has the names when asked") {
    const auto source = sound().vm({.charged = gib, .vcpus = {"2"}}).vm({.id = 8}).source();
    const Settings settings{.policy = {.headroom = {.automatic = true}}};
    const std::string text = record_command.run({}, {}, source).text;
    CHECK((text.find("one") == std::string::npos && text.find("hunter2") == std::string::npos));
    const RecordingSource again(parse_recording({"again", text}), "");
    CHECK(report_command.run(settings, {}, again).text == report_command.run(settings, {}, source).text);
    CHECK(vms_on(again).at(0).affinities.at(0).cpus == CpuSet{2});

    const std::string named = record_command.run({}, {{"names", "yes"}}, source).text;
    CHECK(named.find("hunter2") == std::string::npos);
    for (const char* format : {"text", "json", "prometheus"}) {
        const std::string shown = vms_command.run({}, {{"format", format}}, source).text;
        CHECK(
            vms_command.run({}, {{"format", format}}, RecordingSource(parse_recording({"named", named}), ""))
                .text == shown);
        CHECK(shown.find("hunter2") == std::string::npos);
    }
}

#include "targets.hpp"

#include "base/id_list.hpp"
#include "parsers/host.hpp"
#include "parsers/kernel/meminfo.hpp"
#include "parsers/kernel/mounts.hpp"
#include "parsers/opennebula/onehost.hpp"
#include "parsers/settings/settings_file.hpp"
#include "parsers/source/recording.hpp"
#include "parsers/systemd/unit_file.hpp"
#include "probe/commands.hpp"
#include "slicectl/exec/pool_file.hpp"
#include "support/made_up_host.hpp"

namespace sliceprobe {
namespace {

void lists(const std::string& text) {
    const auto cpus = typed_list<CpuSet>(text, {});
    expect(kernel_list<CpuSet>({"list", cpus.ranges()}) == cpus);
    kernel_list<NodeSet>({"list", text});
}

void mounts(const std::string& text) {
    const bool is_mountinfo = text.find(" - ") != std::string::npos;
    for (const auto& mount :
         parse_cgroup_mounts({is_mountinfo ? "/proc/self/mountinfo" : "/proc/mounts", text})) {
        const auto again = parse_cgroup_mounts({"mountinfo", mountinfo_line(mount)});
        expect(again.size() == 1 && again[0].point == mount.point && again[0].root == mount.root);
    }
}

void meminfo(const std::string& text) {
    for (const char* key : {"MemTotal", "MemFree"})
        expect(require_meminfo({"meminfo", text}, key) <= beyond_any_memory);
}

void settings(const std::string& text) {
    const SettingsFile file({"settings", text});
    file.for_host("kvm1");
    file.refuse_faults();
    expect(file.sections_for("").size() == 1);
}

void units(const std::string& text) {
    parse_unit_settings({{"unit", text}}, gib);
}

void recordings(const std::string& text) {
    const RecordingSource source(parse_recording({"recording", text}), "");
    const auto text_of_report = report_command.run({}, {}, source).text;
    const Host host = read_host(source, "machine.slice");
    const Capacity capacity = reconcile(host, {});
    expect(capacity.memory <= host.topology.memory && (capacity.pinnable - capacity.allowed).empty());
    explain_command.run({}, {}, source);
    check_command.run({}, {}, source);
    vms_command.run({}, {}, source);
    const RecordingSource again(parse_recording({"again", record_command.run({}, {}, source).text}), "");
    expect(report_command.run({}, {}, again).text == text_of_report);
}

void hosts(const std::string& text) {
    const auto host = parse_host_xml({"host", text});
    compare_reservations(host, host.isolcpus);
}

void pools(const std::string& text) {
    static const Topology topology = MadeUpHost().read().topology;
    validate(parse_pools({"pools", text}), topology);
}

const FuzzTarget lists_target("lists", lists);
const FuzzTarget mounts_target("mounts", mounts);
const FuzzTarget meminfo_target("meminfo", meminfo);
const FuzzTarget settings_target("settings", settings);
const FuzzTarget units_target("units", units);
const FuzzTarget recordings_target("recordings", recordings);
const FuzzTarget hosts_target("hosts", hosts);
const FuzzTarget pools_target("pools", pools);

}  // namespace
}  // namespace sliceprobe

// One libFuzzer program for every parser. FUZZ_TARGET names the one to run; see tests/fuzz/run.
#include <cstdlib>
#include <map>

#include "base/id_list.hpp"
#include "model/findings/slice.hpp"
#include "output/explanation.hpp"
#include "output/json.hpp"
#include "output/template.hpp"
#include "parsers/host.hpp"
#include "parsers/kernel/meminfo.hpp"
#include "parsers/kernel/mounts.hpp"
#include "parsers/opennebula/onehost.hpp"
#include "parsers/settings/dialect.hpp"
#include "parsers/source/recorder.hpp"
#include "parsers/systemd/unit_file.hpp"
#include "slicectl/exec/pool_file.hpp"
#include "support/made_up_host.hpp"

namespace sliceprobe {
namespace {

void expect(bool holds) {
    if (!holds) std::abort();
}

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
    for (const auto& setting : parse_settings({"settings", text})) {
        expect(setting.applies_to("kvm1") || !setting.hosts.empty());
        if (setting.key == "slice") CgroupPath::from_name(setting.value, {}).name();
    }
}

void units(const std::string& text) {
    parse_unit_settings({{"unit", text}}, gib);
}

std::string report_of(const FileSource& source) {
    const Host host = read_host(source, "machine.slice");
    const Capacity capacity = reconcile(host, {});
    expect(capacity.memory <= host.topology.memory && (capacity.pinnable - capacity.allowed).empty());
    const auto around = read_surroundings(source, host);
    explanation(host, capacity, around, surroundings_findings(host, capacity, around), {});
    return as_template(capacity, status_of(slice_findings(host, capacity)));
}

void recordings(const std::string& text) {
    const RecordingSource source(parse_recording({"recording", text}), "");
    const auto report = report_of(source);
    const RecordingSource again(record_host(source, CgroupPath::from_name("machine.slice", {})), "");
    expect(report_of(again) == report);
}

void hosts(const std::string& text) {
    const auto host = parse_host_xml({"host", text});
    compare_reservations(host, host.isolcpus);
}

void pools(const std::string& text) {
    static const Topology topology = MadeUpHost().read().topology;
    validate(parse_pools({"pools", text}), topology);
}

}  // namespace
}  // namespace sliceprobe

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    using namespace sliceprobe;
    static const char* const name = std::getenv("FUZZ_TARGET");
    static const auto target =
        std::map<std::string, void (*)(const std::string&)>{
            {"lists", lists}, {"mounts", mounts},         {"meminfo", meminfo}, {"settings", settings},
            {"units", units}, {"recordings", recordings}, {"hosts", hosts},     {"pools", pools},
        }
            .at(name == nullptr ? "" : name);
    try {
        target(std::string(data, size));
    } catch (const Error&) {
        // Refusing input is fine. Any other exception is a fault.
    }
    return 0;
}

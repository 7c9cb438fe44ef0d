#include "output/vms.hpp"
#include "parsers/host.hpp"
#include "parsers/libvirt/vms.hpp"
#include "probe/commands.hpp"

namespace sliceprobe {

Outcome vms(const Settings& settings, const FileSource& source) {
    Facts facts{.host = read_host(source, settings.slice), .policy = settings.policy};
    facts.capacity = reconcile(facts.host, facts.policy);
    source.settle([&] { facts.around.vms = read_vms(source, read_cgroup_tree(source), {}, VmDetail::all); });
    if (settings.format == Format::prometheus) return {vms_as_prometheus(facts)};
    Findings findings;
    vm_findings(facts, findings);
    mark_ignored(findings, settings.ignore);
    return {settings.format == Format::json ? vms_as_json(facts, findings)
                                            : vms_as_text(facts, findings, Palette::for_standard_output())};
}

}  // namespace sliceprobe

#include "output/vms.hpp"
#include "model/findings/check.hpp"
#include "parsers/cgroup/slice.hpp"
#include "parsers/host.hpp"
#include "parsers/kernel/topology.hpp"
#include "parsers/libvirt/vms.hpp"
#include "probe/commands.hpp"

namespace sliceprobe {
namespace {

Outcome run_vms(const Settings& settings, const RunOptions& options, const FileSource& source) {
    Facts facts{.policy = settings.policy};
    // Not the whole host: finding who holds its hugepages would read each VM a second time.
    source.settle([&] {
        const CgroupTree tree = read_cgroup_tree(source);
        facts.host.topology = read_topology(source);
        facts.host.slice = read_slice(source, tree, facts.host.topology, settings.slice);
        read_layout_record(source, facts.host);
        facts.around.vms = read_vms(source, tree, facts.host.slice.path, VmDetail::all);
    });
    facts.policy.headroom = {};
    facts.capacity = reconcile(facts.host, facts.policy);
    if (options["format"] == "prometheus") return {vms_as_prometheus(facts)};
    Findings findings = vm_findings(facts);
    mark_ignored(findings, settings.ignore);
    return {options["format"] == "json" ? vms_as_json(facts, findings)
                                        : vms_as_text(facts, findings, Palette::for_standard_output())};
}

}  // namespace

const Command vms_command{"vms", "show the VMs as the kernel sees them", "json prometheus", {}, run_vms};

}  // namespace sliceprobe

#include "model/findings/facts.hpp"
#include "model/findings/phrases.hpp"
#include "model/findings/slice.hpp"

namespace sliceprobe {
namespace {

void vms_outside_slice(const Facts& facts, Findings& found) {
    const CgroupPath& slice = facts.host.slice.path;
    std::map<std::string, std::vector<std::string>> outside;
    for (const auto& vm : facts.around.vms) {
        if (!slice.holds(vm.cgroup))
            outside[vm.cgroup.ancestor(vm.cgroup.depth() - 1).text()].push_back(vm.name);
    }
    // A VM that a user has started by hand is not OpenNebula's.
    for (const auto& cgroup : facts.around.bare_qemus) {
        const std::string text = cgroup.text();
        if (!slice.holds(cgroup) && text.find("virt") != std::string::npos)
            outside[text].emplace_back("a QEMU process");
    }
    for (const auto& [parent, names] : outside) {
        found.push_back(
            {.name = "vms-outside-slice",
             .evidence = fmt::format("{} runs in {}, outside {}", first_few(names), parent, slice.name()),
             .consequence =
                 "The slice's limits do not hold those VMs, so the report describes the wrong place.",
             .choices = {"Have libvirt use the slice: it needs systemd-machined, from the package "
                         "systemd-container, and its cgroup_controllers. VMs move when they next start.",
                         "If VMs belong there, set 'slice' to that cgroup."},
             .subject = parent});
    }
}

void pin_overruled(const Facts& facts, Findings& found) {
    for (const auto& vm : facts.around.vms) {
        const auto vcpu = std::ranges::find_if(vm.vcpus, [](const Vcpu& each) {
            return !each.asked.empty() && !(each.cpus - each.asked).empty();
        });
        if (vcpu == vm.vcpus.end()) continue;
        found.push_back(
            {.name = "pin-differs",
             .evidence = fmt::format("vCPU {} of {} is pinned to CPU {}, but runs on {}", vcpu->index,
                                     vm.name, vcpu->asked.ranges(), vcpu->cpus.ranges()),
             .consequence =
                 "The slice has lost that CPU, so the vCPU shares the others with VMs that are pinned there.",
             .choices = {"Move the VM, or give the CPU back to the slice."},
             .subject = vm.name});
    }
}

void shared_pin(const Facts& facts, Findings& found) {
    std::map<unsigned, std::vector<std::string>> users;
    for (const auto& vm : facts.around.vms) {
        for (const auto& vcpu : vm.vcpus) {
            if (vcpu.cpus.size() != 1 || (facts.capacity.allowed.size() == 1 && vcpu.asked.empty())) continue;
            auto& names = users[vcpu.cpus.lowest()];
            if (names.empty() || names.back() != vm.name) names.push_back(vm.name);
        }
    }
    std::vector<std::string> cases;
    for (const auto& [cpu, names] : users) {
        if (names.size() > 1) cases.push_back(fmt::format("{} share CPU {}", first_few(names), cpu));
    }
    if (cases.empty()) return;
    found.push_back(
        {"shared-pin", Severity::note, first_few(cases, "; "),
         "Those pinned VMs take time from each other, as they are meant to only under VMS_THREAD."});
}

void vm_memory_far(const Facts& facts, Findings& found) {
    std::map<unsigned, unsigned> node_of;
    for (const auto& node : facts.around.vms.empty() ? std::vector<Node>{} : facts.host.topology.nodes) {
        for (const unsigned cpu : node.cpus()) node_of[cpu] = node.id;
    }
    std::vector<std::string> cases;
    for (const auto& vm : facts.around.vms) {
        NodeSet near;
        for (const auto& vcpu : vm.vcpus) {
            for (const unsigned cpu : vcpu.cpus) {
                if (const auto node = node_of.find(cpu); node != node_of.end()) near.insert(node->second);
            }
        }
        Bytes all;
        Bytes far;
        for (const auto& [node, size] : vm.memory_by_node) {
            all += size;
            far += near.contains(node) ? Bytes{} : size;
        }
        // QEMU's own pages lie wherever it started.
        if (near.empty() || far * 4 <= all + vm.hugepages) continue;
        cases.push_back(
            fmt::format("{} runs on node {}, and has {} far from it", vm.name, near.ranges(), human(far)));
    }
    if (!cases.empty())
        found.push_back({"vm-memory-far", Severity::note, first_few(cases, "; "),
                         "Memory on another node is slower to reach."});
}

}  // namespace

void vm_findings(const Facts& facts, Findings& found) {
    if (!is_for_vms(facts.host)) return;
    for (const auto rule : {vms_outside_slice, pin_overruled, shared_pin, vm_memory_far}) rule(facts, found);
}

}  // namespace sliceprobe

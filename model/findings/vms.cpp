#include "model/facts/domains.hpp"
#include "model/findings/oned.hpp"
#include "model/phrases.hpp"

namespace sliceprobe {
namespace {

std::optional<Finding> overruled_pin(const Vm& vm) {
    const auto vcpu = std::ranges::find_if(vm.vcpus, [&](const Vcpu& each) {
        const auto& [cpus, asked] = vm.affinity_of(each);
        return !asked.empty() && !(cpus - asked).empty();
    });
    if (vcpu == vm.vcpus.end()) return std::nullopt;
    return Finding{
        .evidence = fmt::format("vCPU {} of {} is pinned to CPU {}, but runs on {}", vcpu->index, vm.name,
                                vm.affinity_of(*vcpu).asked.ranges(), vm.affinity_of(*vcpu).cpus.ranges()),
        .consequence =
            "The slice has lost that CPU, so the vCPU shares the others with VMs that are pinned there.",
        .choices = {"Move the VM, or give the CPU back to the slice."},
        .subject = vm.name};
}

std::optional<Finding> pin_unlike_oneds(const Vm& vm, const std::map<std::int64_t, CpuSet>& in_oned,
                                        const Facts& facts) {
    CpuSet actual;
    for (const auto& affinity : vm.affinities) actual = actual | affinity.cpus;
    const auto known = std::ranges::find_if(
        in_oned, [&](const auto& entry) { return vm.name == fmt::format("one-{}", entry.first); });
    // A VM with only NODE_AFFINITY has many CPUs for each vCPU, and is in none of oned's cores.
    const bool pinned =
        facts.capacity.allowed.size() > 1 && std::ranges::all_of(vm.affinities, [](const Affinity& affinity) {
            return affinity.cpus.size() == 1;
        });
    CpuSet unbooked = pinned ? actual : CpuSet{};
    for (const auto& entry : in_oned) unbooked = unbooked - entry.second;
    if (actual.empty() || (known != in_oned.end() ? known->second == actual : unbooked.empty()))
        return std::nullopt;
    const std::string name =
        vm.name.starts_with("one-") ? (vm.is_container ? "container " : "VM ") + vm.name.substr(4) : vm.name;
    return Finding{.evidence = fmt::format("{} runs on CPU {}, but oned has it on {}", name, actual.ranges(),
                                           known == in_oned.end() ? "none" : known->second.ranges()),
                   .consequence = "oned can pin another VM to the CPUs that this one really uses.",
                   .choices = {"Power the VM off and resume it, so that it starts with oned's pins.",
                               "If OpenNebula does not run it, list its CPUs under 'isolate'."},
                   .subject = vm.name};
}

}  // namespace

namespace rules {

void vms_outside_slice(const Facts& facts, Found& found) {
    const CgroupPath& slice = facts.host.slice.path;
    std::map<std::string, std::vector<std::string>> outside;
    for (const auto& vm : facts.around.vms) {
        if (!slice.holds(vm.cgroup) && !vm.is_container)
            outside[vm.cgroup.ancestor(vm.cgroup.depth() - 1).text()].push_back(vm.name);
    }
    // A VM that a user has started by hand is not OpenNebula's.
    for (const auto& cgroup : facts.around.bare_qemus) {
        const std::string text = cgroup.text();
        if (!slice.holds(cgroup) && text.find("virt") != std::string::npos)
            outside[text].emplace_back("a QEMU process");
    }
    for (const auto& [parent, names] : outside) {
        found.add(
            {.evidence = fmt::format("{} runs in {}, outside {}", first_few(names), parent, slice.name()),
             .consequence =
                 "The slice's limits do not hold those VMs, so the report describes the wrong place.",
             .choices = {"Have libvirt use the slice: it needs systemd-machined, from the package "
                         "systemd-container, and its cgroup_controllers. VMs move when they next start.",
                         "If VMs belong there, set 'slice' to that cgroup."},
             .subject = parent});
    }
}

void pin_differs(const Facts& facts, Found& found) {
    const bool compares = compares_with_oned(facts);
    const auto in_oned =
        compares ? facts.oned->pins_among(facts.host.topology.present) : std::map<std::int64_t, CpuSet>{};
    for (const auto& vm : facts.around.vms) {
        auto finding = compares ? pin_unlike_oneds(vm, in_oned, facts) : std::nullopt;
        if (!finding) finding = overruled_pin(vm);
        if (finding) found.add(std::move(*finding));
    }
}

void domain_pin_outside(const Facts& facts, Found& found) {
    for (const auto& [name, faults] : pins_outside_slices(facts)) {
        found.add(
            {.evidence =
                 fmt::format("{} has {}", name, first_few(std::vector(faults.begin(), faults.end()), "; ")),
             .consequence =
                 "A domain cannot start, or plug a vCPU in, on CPUs that its slice lacks. An emulator "
                 "takes time from a vCPU whose CPU it shares.",
             .choices = {"Change the pin with 'virsh edit', or undefine a domain that is no longer needed.",
                         "Give those CPUs back to the slice."},
             .subject = name});
    }
}

void shared_pin(const Facts& facts, Found& found) {
    std::map<unsigned, std::vector<std::string>> users;
    for (const auto& vm : facts.around.vms) {
        for (const auto& affinity : vm.affinities) {
            if (affinity.cpus.size() != 1 || (facts.capacity.allowed.size() == 1 && affinity.asked.empty()))
                continue;
            auto& names = users[affinity.cpus.lowest()];
            if (names.empty() || names.back() != vm.name) names.push_back(vm.name);
        }
    }
    std::vector<std::string> cases;
    for (const auto& [cpu, names] : users) {
        if (names.size() > 1) cases.push_back(fmt::format("{} share CPU {}", first_few(names), cpu));
    }
    if (cases.empty()) return;
    found.add({first_few(cases, "; "),
               "Those pinned VMs take time from each other, as they are meant to only under VMS_THREAD."});
}

void vm_memory_far(const Facts& facts, Found& found) {
    std::map<unsigned, unsigned> node_of;
    for (const auto& node : facts.around.vms.empty() ? std::vector<Node>{} : facts.host.topology.nodes) {
        for (const unsigned cpu : node.cpus()) node_of[cpu] = node.id;
    }
    std::vector<std::string> cases;
    for (const auto& vm : facts.around.vms) {
        NodeSet near;
        for (const auto& affinity : vm.affinities) {
            for (const unsigned cpu : affinity.cpus) {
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
    if (!cases.empty()) found.add({first_few(cases, "; "), "Memory on another node is slower to reach."});
}

}  // namespace rules
}  // namespace sliceprobe

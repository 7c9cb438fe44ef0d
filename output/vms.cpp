#include "output/vms.hpp"

#include <fmt/format.h>
#include <set>

#include "base/quoting.hpp"
#include "output/findings.hpp"
#include "output/json_text.hpp"
#include "output/metrics.hpp"

namespace sliceprobe {
namespace {

using VcpuTime = std::optional<std::chrono::microseconds>;

double seconds_of(const VcpuTime& time) {
    return std::chrono::duration<double>(*time).count();
}

std::optional<Bytes> shown_overhead(const Vm& vm, const Facts& facts) {
    return vm.charged && vm.guest_memory && !vm.is_container
               ? std::optional(vm.measured_overhead(facts.host.slice.hugepages_charged))
               : std::nullopt;
}

NodeSet nodes_holding(const Vm& vm) {
    NodeSet nodes = vm.hugepages > Bytes{} ? vm.bound_nodes : NodeSet{};
    for (const auto& entry : vm.memory_by_node) nodes.insert(entry.first);
    return nodes;
}

}  // namespace

std::string vms_as_text(const Facts& facts, const Findings& findings, const Palette& palette) {
    const auto size = [](std::optional<Bytes> known) { return known ? human(*known) : "-"; };
    const auto time = [](const VcpuTime& known) {
        return known ? fmt::format("{:.1f} s", seconds_of(known)) : "-";
    };
    constexpr std::string_view columns = "{:<20} {:>10} {:>10} {:>10} {:>10}  {}\n";
    std::string text = facts.around.vms.empty()
                           ? "No VM runs on this host.\n"
                           : fmt::format(columns, "VM", "GUEST", "CHARGED", "OVERHEAD", "HUGEPAGES", "NODES");
    for (const auto& vm : facts.around.vms) {
        const std::string nodes = nodes_holding(vm).ranges();
        text +=
            fmt::format(columns, printable(vm.name), size(vm.guest_memory), size(vm.charged),
                        size(shown_overhead(vm, facts)), human(vm.hugepages), nodes.empty() ? "-" : nodes);
        text.append("  in ").append(printable(vm.cgroup.text())).push_back('\n');
        if (vm.is_container && !vm.affinities.empty())
            text += fmt::format("  a container on CPU {}\n", vm.affinities.front().cpus.ranges());
        if (vm.swapped > Bytes{}) text += fmt::format("  {} in swap\n", size(vm.swapped));
        if (vm.own_limit) text += fmt::format("  limited to {}\n", size(vm.own_limit));
        for (const auto& vcpu : vm.vcpus) {
            text += fmt::format("  vCPU {} on CPU {}, waited {}, throttled {}\n", vcpu.index,
                                vm.affinity_of(vcpu).cpus.empty() ? "-" : vm.affinity_of(vcpu).cpus.ranges(),
                                time(vcpu.waited), time(vcpu.throttled));
        }
    }
    return findings.empty() ? text : text + '\n' + as_text(findings, palette);
}

std::string vms_as_json(const Facts& facts, const Findings& findings) {
    const auto size = [](std::optional<Bytes> known) { return known ? Json(known->count) : Json(); };
    const auto time = [](const VcpuTime& known) { return known ? Json(seconds_of(known)) : Json(); };
    Json vms = Json::array();
    for (const auto& vm : facts.around.vms) {
        Json nodes = Json::array();
        for (const auto& [node, bytes] : vm.memory_by_node)
            nodes.push_back({{"node", node}, {"bytes", bytes.count}});
        Json vcpus = Json::array();
        for (const auto& vcpu : vm.vcpus) {
            vcpus.push_back({{"index", vcpu.index},
                             {"cpus", id_array(vm.affinity_of(vcpu).cpus)},
                             {"waited_seconds", time(vcpu.waited)},
                             {"throttled_seconds", time(vcpu.throttled)}});
        }
        vms.push_back({{"name", vm.name},
                       {"cgroup", vm.cgroup.text()},
                       {"in_slice", facts.host.slice.path.holds(vm.cgroup)},
                       {"guest_memory_bytes", size(vm.guest_memory)},
                       {"charged_bytes", size(vm.charged)},
                       {"overhead_bytes", size(shown_overhead(vm, facts))},
                       {"hugepage_bytes", vm.hugepages.count},
                       {"swap_bytes", size(vm.swapped)},
                       {"limit_bytes", size(vm.own_limit)},
                       {"nodes", id_array(nodes_holding(vm))},
                       {"memory_by_node", std::move(nodes)},
                       {"vcpus", std::move(vcpus)}});
    }
    Json list = Json::array();
    for (const auto& finding : findings) list.push_back(finding_json(finding));
    return json_text(
        Json{{"slice", facts.host.slice.name}, {"vms", std::move(vms)}, {"findings", std::move(list)}});
}

std::string vms_as_prometheus(const Facts& facts) {
    // A name that was cut short can repeat, and a series must not.
    std::map<std::string, const Vm*> vms;
    for (const auto& vm : facts.around.vms)
        vms.emplace(vms.contains(vm.name) ? vm.cgroup.text() : vm.name, &vm);
    Metrics metrics(Labels{{"slice", facts.host.slice.name}});
    const auto sizes = [&](const char* name, const char* help, auto figure) {
        metrics.family(name, help);
        for (const auto& [label, vm] : vms) {
            if (const std::optional<Bytes> size = figure(*vm)) metrics.sample(size->count, {{"vm", label}});
        }
    };
    sizes("vm_guest_memory_bytes", "The guest's size.", [](const Vm& vm) { return vm.guest_memory; });
    sizes("vm_charged_bytes", "What the VM is charged.", [](const Vm& vm) { return vm.charged; });
    sizes("vm_overhead_bytes", "What QEMU is seen to take beyond the guest.",
          [&](const Vm& vm) { return shown_overhead(vm, facts); });
    sizes("vm_hugepage_bytes", "The VM's hugepages.", [](const Vm& vm) { return vm.hugepages; });
    sizes("vm_swap_bytes", "The part of the VM that is in swap.", [](const Vm& vm) { return vm.swapped; });
    metrics.family("vm_in_slice", "1 for a VM in the slice.");
    for (const auto& [label, vm] : vms)
        metrics.sample(facts.host.slice.path.holds(vm->cgroup) ? 1 : 0, {{"vm", label}});
    metrics.family("vm_node_bytes", "The VM's ordinary memory on a node.");
    for (const auto& [label, vm] : vms) {
        for (const auto& [node, size] : vm->memory_by_node)
            metrics.sample(size.count, {{"vm", label}, {"node", std::to_string(node)}});
    }
    const auto times = [&](const char* name, const char* help, VcpuTime Vcpu::*figure) {
        metrics.family(name, help, MetricType::counter);
        for (const auto& [label, vm] : vms) {
            for (const auto& vcpu : vm->vcpus) {
                if (vcpu.*figure)
                    metrics.sample(seconds_of(vcpu.*figure),
                                   {{"vm", label}, {"vcpu", std::to_string(vcpu.index)}});
            }
        }
    };
    times("vm_vcpu_waited_seconds_total", "How long a vCPU has waited for a CPU.", &Vcpu::waited);
    times("vm_vcpu_throttled_seconds_total", "How long a quota has held a vCPU.", &Vcpu::throttled);
    return metrics.text();
}

}  // namespace sliceprobe

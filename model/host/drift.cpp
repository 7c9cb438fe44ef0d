#include "model/host/drift.hpp"

#include <fmt/format.h>

namespace sliceprobe {
namespace {

Bytes gap_between(Bytes first, Bytes second) {
    return std::max(first, second) - std::min(first, second);
}

void add_drift_of_group(const Portion& portion, const Group& group, const Topology& topology,
                        std::vector<std::string>& faults) {
    if (const CpuSet wanted = portion.cpus & topology.online; group.cpus != wanted) {
        faults.push_back(
            fmt::format("{} has CPU {}, not {}", portion.name, group.cpus.ranges(), wanted.ranges()));
    }
    const auto is_withheld = [&](const Node& node) {
        return node.memory > Bytes{} && !group.own_mems.empty() && !group.own_mems.contains(node.id);
    };
    if (!portion.mems.empty() && group.own_mems != portion.mems)
        faults.push_back(fmt::format("{} is not kept to node {}", portion.name, portion.mems.ranges()));
    if (portion.mems.empty() && std::ranges::any_of(topology.nodes, is_withheld))
        faults.push_back(fmt::format("{} is kept to node {}", portion.name, group.own_mems.ranges()));
    if (!is_same_limit(group.own_memory_limit, portion.memory_max)) {
        const auto text = [](std::optional<Bytes> limit, std::optional<Bytes> other) {
            return limit ? human_beside(*limit, other.value_or(Bytes{})) : "no limit";
        };
        faults.push_back(fmt::format("{} has {}, not {}", portion.name,
                                     text(group.own_memory_limit, portion.memory_max),
                                     text(portion.memory_max, group.own_memory_limit)));
    }
}

}  // namespace

std::vector<std::string> drift_of_slices(const Applied& applied, const Topology& topology,
                                         const Surroundings& around) {
    std::vector<std::string> faults;
    for (const auto& portion : applied.slices) {
        const Group* group = around.top_group(portion.name);
        if (group != nullptr && !group->stopped) {
            add_drift_of_group(portion, *group, topology, faults);
        } else if (portion.name != "init.scope") {
            faults.push_back(portion.name + " is not running");
        }
    }
    return faults;
}

std::vector<std::string> drift_of(const Applied& applied, const Topology& topology,
                                  const Surroundings& around) {
    std::vector<std::string> faults;
    if (applied.online != topology.online)
        faults.push_back(
            fmt::format("CPU {} is online, not {}", topology.online.ranges(), applied.online.ranges()));
    if (!is_same_memory(applied.memory, topology.memory)) {
        faults.push_back(fmt::format("the host has {}, not {}", human_beside(topology.memory, applied.memory),
                                     human_beside(applied.memory, topology.memory)));
    }
    std::ranges::move(drift_of_slices(applied, topology, around), std::back_inserter(faults));
    for (const auto& node : topology.nodes) {
        for (const auto& pool : node.pools) {
            const auto wanted = applied.pages(node.id, pool.page_size);
            if (pool.pages >= wanted &&
                pool.pages <= std::max(wanted, pages_in(applied.host_pages, node.id, pool.page_size)))
                continue;
            faults.push_back(fmt::format("node {} has {} pages of {}, not {}", node.id, pool.pages,
                                         human(pool.page_size), wanted));
        }
    }
    const Portion* vms = applied.find(default_vm_slice);
    if (applied.steers_interrupts && vms != nullptr &&
        !(vms->cpus & around.workqueue_cpus.value_or(CpuSet{})).empty()) {
        faults.emplace_back("the kernel's workqueues may run on the VMs' CPUs");
    }
    return faults;
}

bool is_same_limit(std::optional<Bytes> first, std::optional<Bytes> second) {
    return first && second ? gap_between(*first, *second) < Bytes{65536} : first == second;
}

bool is_same_memory(Bytes first, Bytes second) {
    return gap_between(first, second) <= Bytes{first.count / 1000};
}

}  // namespace sliceprobe

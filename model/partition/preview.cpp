#include <fmt/format.h>
#include <set>

#include "model/findings/phrases.hpp"
#include "model/findings/slice.hpp"
#include "model/partition/plan.hpp"

namespace sliceprobe {
namespace {

void note_changes(const Facts& facts, const Share& share, std::vector<std::string>& changes) {
    const Group* found = facts.around.top_group(share.name);
    const Group group = found == nullptr ? Group{.cpus = facts.host.topology.online} : *found;
    const auto add = [&](const char* what, const std::string& from, const std::string& to) {
        changes.push_back(fmt::format("{}: {} from {} to {}", share.name, what, from, to));
    };
    if (group.cpus != share.cpus) add("CPUs", group.cpus.ranges(), share.cpus.ranges());
    if (group.own_memory_limit != share.memory_max)
        add("memory", limit_text(group.own_memory_limit), limit_text(share.memory_max));
    const Share* before = facts.host.applied ? facts.host.applied->find(share.name) : nullptr;
    for (const auto& service : share.services) {
        if (before == nullptr || std::ranges::count(before->services, service) == 0)
            changes.push_back(fmt::format("{}: takes {} at its next start", share.name, service));
    }
    for (const auto& service : before == nullptr ? std::vector<std::string>{} : before->services) {
        if (std::ranges::count(share.services, service) == 0)
            changes.push_back(fmt::format("{}: loses {} at its next start", share.name, service));
    }
}

void list_changes(const Facts& facts, Plan& plan) {
    for (const auto& share : plan.target.slices) note_changes(facts, share, plan.changes);
    if (facts.capacity.mems != plan.after.capacity.mems) {
        plan.changes.push_back(fmt::format("{}: nodes from {} to {}", default_vm_slice,
                                           facts.capacity.mems.ranges(), plan.after.capacity.mems.ranges()));
    }
    for (const auto& share : facts.host.applied ? facts.host.applied->slices : std::vector<Share>{}) {
        if (plan.target.find(share.name) == nullptr)
            plan.changes.push_back(share.name + ": leaves the layout, and gets its earlier settings back");
    }
    for (const auto& wanted : plan.pools) {
        const auto& pools = std::ranges::find(facts.host.topology.nodes, wanted.node, &Node::id)->pools;
        const auto pool = std::ranges::find(pools, wanted.page_size, &HugepagePool::page_size);
        const auto pages = pool == pools.end() ? 0 : pool->pages;
        if (pages != wanted.pages)
            plan.changes.push_back(fmt::format("node {}: pages of {} from {} to {}", wanted.node,
                                               human(wanted.page_size), pages, wanted.pages));
    }
    const bool steered = facts.host.applied && facts.host.applied->steers_interrupts;
    if (plan.target.steers_interrupts &&
        facts.around.workqueue_cpus.value_or(plan.system().cpus) != plan.system().cpus) {
        plan.changes.push_back("interrupts and workqueues: to CPU " + plan.system().cpus.ranges());
    } else if (steered && !plan.target.steers_interrupts) {
        plan.changes.emplace_back("interrupts and workqueues: back to where they were");
    }
}

Facts host_under(const Plan& plan, const Facts& facts) {
    Facts after{.host = facts.host,
                .policy = facts.policy,
                .around = {.isolated = facts.around.isolated, .vms = facts.around.vms}};
    after.host.applied = plan.target;
    const Share& vms = plan.vms();
    Slice inherited = facts.host.slice;
    inherited.exists = true;
    inherited.lists_mems = !vms.mems.empty();
    inherited.cpus = {facts.host.topology.online, ""};
    inherited.mems.reset();
    inherited.memory_max.reset();
    after.host.slice = with_unit_settings(
        std::move(inherited),
        {.cpus = {{vms.cpus, "the layout"}}, .memory_max = {{*vms.memory_max, "the layout"}}});
    if (!vms.mems.empty()) after.host.slice.mems = {vms.mems, "the layout"};
    for (const auto& wanted : plan.pools) {
        auto& pools = std::ranges::find(after.host.topology.nodes, wanted.node, &Node::id)->pools;
        auto pool = std::ranges::find(pools, wanted.page_size, &HugepagePool::page_size);
        if (pool == pools.end()) pool = pools.insert(pool, {wanted.page_size});
        *pool = {wanted.page_size, wanted.pages,
                 wanted.pages - std::min(wanted.pages, pool->pages - std::min(pool->pages, pool->free))};
    }
    for (const auto& share : plan.target.slices) {
        const Group group{.path = CgroupPath::from_name(share.name, {}),
                          .cpus = share.cpus,
                          .own_cpus = share.cpus,
                          .own_memory_limit = share.memory_max};
        (&share == &vms ? after.around.lineage : after.around.neighbours).push_back(group);
    }
    return after;
}

void warn_of_findings(const Facts& facts, Plan& plan) {
    Facts& after = plan.after;
    for (const auto& other : facts.around.neighbours) {
        const std::string name = other.path.name();
        if (plan.target.find(name) != nullptr ||
            (facts.host.applied && facts.host.applied->find(name) != nullptr))
            continue;
        plan.warnings.push_back(fmt::format("{} is not in the layout, so it keeps CPU {} and {}.", name,
                                            other.cpus.ranges(), limit_text(other.own_memory_limit)));
        after.around.neighbours.push_back({.path = other.path, .own_memory_limit = other.own_memory_limit});
    }
    Findings found = slice_findings(after.host, after.capacity);
    memory_findings(after, found);
    if (const CpuSet isolated = plan.vms().cpus & after.around.isolated; !isolated.empty()) {
        plan.warnings.push_back(
            fmt::format("CPU {} is in isolcpus=, so VMs that are not pinned are not balanced onto it.",
                        isolated.ranges()));
    }
    for (const auto& finding : found) {
        if (finding.counts())
            plan.warnings.push_back(
                fmt::format("'probe check' will warn of {}: {}.", finding.name, finding.evidence));
    }
    for (const auto& vm : facts.around.vms) {
        const CpuSet taken =
            (vm.pinned_cpus(facts.capacity.allowed - facts.around.isolated) & facts.capacity.allowed) -
            plan.vms().cpus;
        if (!taken.empty() && facts.host.slice.path.holds(vm.cgroup))
            plan.warnings.push_back(fmt::format("{} is pinned to CPU {}, and must be moved before apply.",
                                                vm.name, taken.ranges()));
    }
}

}  // namespace

void preview(const Facts& facts, Plan& plan) {
    Facts& after = plan.after = host_under(plan, facts);
    after.capacity = reconcile(after.host, after.policy);
    if (!after.capacity.pools_on_top && after.capacity.offered_pools() > *plan.vms().memory_max) {
        after.policy.hugepages_on_top = true;
        after.capacity = reconcile(after.host, after.policy);
        plan.settings.emplace_back("hugepages = on-top");
        plan.warnings.emplace_back(
            "The VMs' hugepages exceed their limit. Put 'hugepages = on-top' in the probe's settings, or "
            "oned never schedules them all.");
    }
    list_changes(facts, plan);
    warn_of_findings(facts, plan);
}

}  // namespace sliceprobe

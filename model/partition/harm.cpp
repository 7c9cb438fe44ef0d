#include "model/partition/harm.hpp"

#include <fmt/format.h>

#include "base/error.hpp"

namespace sliceprobe {
namespace {

void refuse_taking_pins(const Facts& facts, const Share& share, const Group& group) {
    for (const auto& vm : facts.around.vms) {
        if (!group.path.holds(vm.cgroup)) continue;
        if (const CpuSet taken =
                (vm.pinned_cpus(group.cpus - facts.around.isolated) & group.cpus) - share.cpus;
            !taken.empty()) {
            throw Error(fmt::format("{} is pinned to CPU {}, which {} would lose; move the VM first", vm.name,
                                    taken.ranges(), share.name));
        }
        if (const NodeSet taken = vm.bound_nodes - share.mems; !share.mems.empty() && !taken.empty()) {
            throw Error(
                fmt::format("{} has its memory bound to node {}, which {} would lose; move the VM first",
                            vm.name, taken.ranges(), share.name));
        }
    }
}

}  // namespace

void refuse_harm(const Facts& facts, const std::vector<Share>& slices, const std::vector<NodePages>& pools) {
    for (const auto& share : slices) {
        const Group* group = facts.around.top_group(share.name);
        if (group == nullptr) continue;
        refuse_taking_pins(facts, share, *group);
        if (share.memory_max && share.memory_max != group->own_memory_limit &&
            group->unreclaimable > share.memory_max) {
            throw Error(fmt::format(
                "{} holds {} that the kernel cannot reclaim, which is more than its new limit of {}",
                share.name, human(*group->unreclaimable), human(*share.memory_max)));
        }
    }
    for (const auto& node : facts.host.topology.nodes) {
        for (const auto& pool : node.pools) {
            const auto wanted = std::ranges::find_if(pools, [&](const NodePages& p) {
                return p.node == node.id && p.page_size == pool.page_size;
            });
            if (wanted == pools.end() || wanted->pages + pool.free >= pool.pages) continue;
            throw Error(fmt::format("{} pages of {} are in use on node {}, which would have {}",
                                    pool.pages - pool.free, human(pool.page_size), node.id, wanted->pages));
        }
    }
}

}  // namespace sliceprobe

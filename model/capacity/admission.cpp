#include "model/capacity/admission.hpp"

#include <fmt/format.h>

namespace sliceprobe {
namespace {

using Reason = std::optional<std::string>;

class FreePages {
public:
    FreePages(const AdmissionFacts& facts, const Capacity& capacity)
        : default_size_(facts.default_page_size) {
        for (const auto& node : capacity.nodes) {
            for (const auto& pool : node.pools) free_[pool.page_size][node.id] = pool.free;
        }
        Bytes in_use;
        for (const auto& vm : facts.host.vms) in_use += vm.hugepages;
        for (const auto& [size, limit] : facts.host.slice.hugetlb_limits)
            under_limit_[size] = (limit.value - in_use).count / size.count;
    }

    Reason take(const Domain& domain) {
        // Those that can come from anywhere go last.
        auto needs = domain.hugepages;
        std::ranges::stable_sort(needs, {}, [](const PageNeed& need) { return need.nodes.size() - 1; });
        for (const auto& need : needs) {
            const Bytes size = need.page_size > Bytes{} ? need.page_size : default_size_;
            const std::uint64_t wanted = (need.size + size - Bytes{1}).count / size.count;
            std::uint64_t& allowance = under_limit_.try_emplace(size, UINT64_MAX).first->second;
            std::uint64_t got = 0;
            for (auto& [node, free] : free_[size]) {
                const auto pages = need.nodes.empty() || need.nodes.contains(node)
                                       ? std::min({free, wanted - got, allowance})
                                       : 0;
                free -= pages;
                allowance -= pages;
                got += pages;
            }
            if (got == wanted) continue;
            return fmt::format("it needs {} hugepages of {}{}, and {} are free for VMs", wanted, human(size),
                               need.nodes.empty() ? "" : " on node " + need.nodes.ranges(), got);
        }
        return std::nullopt;
    }

private:
    Bytes default_size_;
    std::map<Bytes, std::map<unsigned, std::uint64_t>> free_;
    std::map<Bytes, std::uint64_t> under_limit_;
};

Bytes charge_of(const Domain& domain, const AdmissionFacts& facts) {
    Vm vm{.guest_memory = domain.memory, .vcpu_count = domain.vcpus};
    for (const auto& need : domain.hugepages) vm.hugepages += need.size;
    return facts.policy.overhead.full_charge(vm, facts.host.slice.hugepages_charged);
}

Reason lack_of_memory(const Domain& domain, const AdmissionFacts& facts, const std::vector<Domain>& starting,
                      Bytes limit) {
    Bytes promised;
    Bytes rest = facts.held;
    for (const auto& vm : facts.host.vms) {
        rest = rest - (vm.charged.value_or(Bytes{}) - vm.reclaimable);
        if (vm.name != domain.name)
            promised += facts.policy.overhead.full_charge(vm, facts.host.slice.hugepages_charged);
    }
    for (const auto& other : starting) promised += charge_of(other, facts);
    const Bytes needed = charge_of(domain, facts);
    if (promised + rest + needed <= limit) return std::nullopt;
    return fmt::format("it needs {} of memory with QEMU's own, and {} of the limit of {} is left",
                       human(needed), human(limit - promised - rest), human(limit));
}

}  // namespace

std::optional<std::string> refusal(const Domain& domain, const AdmissionFacts& facts) {
    const CgroupPath& slice = facts.host.slice.path;
    if (domain.partition && !slice.holds(*domain.partition)) return std::nullopt;
    const Capacity capacity = reconcile(facts.host, {.honour_high = facts.policy.honour_high});
    if (const CpuSet cpus = domain.cpus - capacity.allowed; !cpus.empty()) {
        return fmt::format("it is pinned to CPU {}, and the slice has {}", cpus.ranges(),
                           capacity.allowed.ranges());
    }
    if (const NodeSet nodes = domain.nodes - capacity.mems; !nodes.empty()) {
        return fmt::format("its memory is bound to node {}, and the slice has {}", nodes.ranges(),
                           capacity.mems.ranges());
    }

    // One that runs by now is counted as such.
    std::vector<Domain> starting = facts.starting;
    std::erase_if(starting, [&](const Domain& other) {
        return other.name == domain.name || std::ranges::any_of(facts.host.vms, [&](const Vm& vm) {
                   return vm.name == other.name && vm.guest_memory;
               });
    });
    FreePages pages(facts, capacity);
    for (const auto& other : starting) pages.take(other);
    if (auto reason = pages.take(domain)) return reason;
    if (facts.overcommit || !capacity.limit) return std::nullopt;
    return lack_of_memory(domain, facts, starting, capacity.limit->value);
}

}  // namespace sliceprobe

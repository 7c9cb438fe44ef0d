#include "model/capacity/admission.hpp"

#include <fmt/format.h>

#include <set>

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
            allowance_[size] = (limit.value - in_use).count / size.count;
        for (const auto& [size, promises] : facts.promises) {
            std::uint64_t free = 0;
            for (const auto& node : facts.host.topology.nodes) {
                for (const auto& pool : node.pools) free += pool.page_size == size ? pool.free : 0;
            }
            unreserved_[size] = free - std::min(free, promises.reserved);
            on_demand_[size] = promises.on_demand;
        }
    }

    /// The ordinary memory that the kernel would turn into pages for the domains so far.
    Bytes made_on_demand() const { return made_; }

    Reason take(const Domain& domain) {
        for (const auto& need : needs_of(domain)) {
            const Bytes size = need.page_size.value_or(default_size_);
            const std::uint64_t wanted = (need.size + size - Bytes{1}).count / size.count;
            std::uint64_t& allowance = allowance_.try_emplace(size, UINT64_MAX).first->second;
            std::uint64_t& unreserved = unreserved_.try_emplace(size, UINT64_MAX).first->second;
            std::uint64_t got = 0;
            const auto take_from = [&](std::uint64_t& source, std::uint64_t most) {
                const auto pages = std::min({source, most, wanted - got, allowance});
                source -= pages;
                allowance -= pages;
                got += pages;
                return pages;
            };
            for (auto& [node, free] : free_[size]) {
                if (need.nodes.empty() || need.nodes.contains(node))
                    unreserved -= take_from(free, unreserved);
            }
            made_ += size * take_from(on_demand_[size], wanted);
            if (got == wanted) continue;
            return fmt::format("it needs {} hugepages of {}{}, and {} are free for VMs", wanted, human(size),
                               need.nodes.empty() ? "" : " on node " + need.nodes.ranges(), got);
        }
        return std::nullopt;
    }

private:
    // Pages that must come from few nodes are served first, and those that can come from any node last.
    std::vector<MemoryPart> needs_of(const Domain& domain) const {
        std::vector<MemoryPart> needs;
        for (MemoryPart part : domain.memory) {
            if (!part.page_size) continue;
            if (part.page_size == Bytes{}) part.page_size = default_size_;
            const auto same = std::ranges::find_if(needs, [&](const MemoryPart& need) {
                return need.page_size == part.page_size && need.nodes == part.nodes;
            });
            if (same == needs.end()) {
                needs.push_back(std::move(part));
            } else {
                same->size += part.size;
            }
        }
        std::ranges::stable_sort(needs, {}, [](const MemoryPart& need) { return need.nodes.size() - 1; });
        return needs;
    }

    Bytes default_size_;
    std::map<Bytes, std::map<unsigned, std::uint64_t>> free_;
    // These are by page size, for the whole host.
    std::map<Bytes, std::uint64_t> allowance_;
    std::map<Bytes, std::uint64_t> unreserved_;
    std::map<Bytes, std::uint64_t> on_demand_;
    Bytes made_;
};

// cgroup v2 intersects a list with the slice's own. v1 refuses one that reaches beyond it.
template <class Set>
Set refused_ids(const std::vector<Set>& lists, const Set& allowed, bool on_v1) {
    Set refused;
    for (const auto& list : lists) {
        if (on_v1 || (list & allowed).empty()) refused = refused | (list - allowed);
    }
    return refused;
}

Vm as_running(const Domain& domain) {
    Vm vm{.name = domain.name,
          .guest_memory = size_of(domain.memory),
          .vcpu_count = domain.vcpus,
          .parts = domain.memory,
          .size_is_present = true,
          .pins_memory = domain.pins_memory,
          .pci_windows = domain.pci_windows};
    for (const auto& part : domain.memory) vm.hugepages += part.page_size ? part.size : Bytes{};
    return vm;
}

// A QEMU that is starting has yet to map its hugepages, so its domain says more than its process.
std::vector<Vm> other_vms(const Domain& domain, const AdmissionFacts& facts) {
    std::set<std::string_view> names{domain.name};
    std::vector<Vm> vms;
    for (const auto& other : facts.starting) {
        if (!names.insert(other.name).second) continue;
        vms.push_back(as_running(other));
        const auto running = std::ranges::find(facts.host.vms, other.name, &Vm::name);
        if (running != facts.host.vms.end()) vms.back().memory_by_node = running->memory_by_node;
    }
    std::ranges::copy_if(facts.host.vms, std::back_inserter(vms),
                         [&](const Vm& vm) { return !names.contains(vm.name); });
    return vms;
}

std::string shortage(Bytes needed, std::string_view where, Bytes left, std::string_view of) {
    return fmt::format("it needs {} of memory{} with QEMU's own, and {} of {} is left", human(needed), where,
                       human(left), of);
}

Reason lack_on_host(const Vm& vm, const std::vector<Vm>& others, const AdmissionFacts& facts,
                    const Room& room, Bytes made_on_demand) {
    const OverheadEstimate& estimate = facts.overhead;
    const bool charged = facts.host.slice.hugepages_charged;
    const Bytes stray = stray_memory(facts.host);
    Bytes against_limit = stray;
    Bytes ordinary = stray;
    for (const auto& other : others) {
        against_limit += estimate.full_charge(other, charged);
        ordinary += estimate.ordinary_need(other, charged);
    }
    if (const Bytes needed = estimate.full_charge(vm, charged);
        room.limit && room.under_limit && against_limit + needed > *room.under_limit)
        return shortage(needed, "", *room.under_limit - against_limit,
                        "the limit of " + human(room.limit->value));
    const Bytes needed = estimate.ordinary_need(vm, charged) + made_on_demand;
    if (ordinary + needed <= room.on_nodes) return std::nullopt;
    return shortage(needed, "", room.on_nodes - ordinary,
                    fmt::format("the {} that the host has for VMs", human(room.on_nodes)));
}

// What the kernel must find at once has to be free now, whatever the other guests may touch later.
Reason lack_at_once(const Domain& domain, const AdmissionFacts& facts, const Capacity& capacity,
                    Bytes made_on_demand) {
    const bool charged = facts.host.slice.hugepages_charged;
    const auto at_once = [&](const Domain& each) {
        return each.takes_all_at_start ? facts.overhead.ordinary_need(as_running(each), charged) : Bytes{};
    };
    const Bytes pages = charged ? as_running(domain).hugepages : made_on_demand;
    const Bytes needed = at_once(domain) + pages;
    if (!capacity.fullness || needed == Bytes{}) return std::nullopt;
    Bytes taken = capacity.fullness->held;
    for (const auto& other : facts.starting) {
        const auto running = std::ranges::find(facts.host.vms, other.name, &Vm::name);
        if (other.name != domain.name)
            taken += at_once(other) - (running == facts.host.vms.end() ? Bytes{} : running->unreclaimable());
    }
    // Pages from a pool take nothing from the nodes, and count only against the limit.
    const Room room = room_of(facts.host);
    Bytes pages_in_limit;
    for (const auto& vm : facts.host.vms) pages_in_limit += charged ? vm.hugepages : Bytes{};
    const Bytes left = room.under_limit.value_or(beyond_any_memory) - pages_in_limit - taken;
    if (needed <= left && at_once(domain) + made_on_demand <= room.on_nodes - taken) return std::nullopt;
    return fmt::format("it takes {} of memory as it starts, and {} is really free", human(needed),
                       human(std::min(left, room.on_nodes - taken)));
}

// A device pins its guest for good, which the kernel does not allow in memory that it must be able to move.
Reason lack_of_pinnable_memory(const Vm& vm, const std::vector<Vm>& others, const AdmissionFacts& facts,
                               const Room& room) {
    if (!vm.pins_memory || size_of(facts.movable) == Bytes{}) return std::nullopt;
    const auto nodes_of_vm = [&](const Vm& each) {
        NodeSet nodes;
        for (const auto& part : each.parts)
            nodes = nodes | (part.nodes.empty() ? room.allowed() : part.nodes);
        return nodes.empty() ? room.allowed() : nodes;
    };
    const NodeSet nodes = nodes_of_vm(vm);
    NodeBytes movable = facts.movable;
    Bytes left;
    for (const auto& node : room.nodes)
        left += nodes.contains(node.id) ? node.ordinary() - movable[node.id] : Bytes{};
    for (const auto& other : others) {
        if (other.pins_memory && (nodes_of_vm(other) - nodes).empty())
            left = left - other.chargeable_guest(false);
    }
    if (vm.chargeable_guest(false) <= left) return std::nullopt;
    return fmt::format("its device must pin {} of memory, and {} is left that can be pinned",
                       human(vm.chargeable_guest(false)), human(left));
}

// An unbound VM that takes all its memory as it starts can take it on any node.
Bytes racing_for_nodes(const std::vector<const Domain*>& starting, const AdmissionFacts& facts) {
    Bytes size;
    for (const Domain* each : starting) {
        const bool bound =
            std::ranges::any_of(each->memory, [](const MemoryPart& part) { return !part.nodes.empty(); });
        if (bound || !each->takes_all_at_start) continue;
        const auto running = std::ranges::find(facts.host.vms, each->name, &Vm::name);
        size += facts.overhead.ordinary_need(as_running(*each), facts.host.slice.hugepages_charged) -
                (running == facts.host.vms.end() ? Bytes{} : size_of(running->memory_by_node));
    }
    return size;
}

// Each set of nodes that a starting VM is bound to must hold all that is bound within it.
Reason lack_on_nodes(const Domain& domain, std::vector<Vm> vms, const AdmissionFacts& facts, const Room& room,
                     Rigour rigour) {
    std::vector<const Domain*> starting{&domain};
    for (const auto& other : facts.starting) {
        if (other.name != domain.name) starting.push_back(&other);
    }
    const Bytes racing = rigour == Rigour::all_fit ? racing_for_nodes(starting, facts) : Bytes{};
    const Bytes own_race = rigour == Rigour::all_fit ? racing_for_nodes({&domain}, facts) : Bytes{};
    vms.push_back(as_running(domain));
    for (auto& set :
         bound_sets(occupancy_of(vms, room, facts.overhead, facts.host.slice.hugepages_charged))) {
        const bool awaited =
            std::ranges::any_of(starting, [&](const Domain* each) { return set.sizes.contains(each->name); });
        const Bytes needed = set.sizes[domain.name];
        const Bytes taken = (set.bound - needed) + set.unbound + (racing - own_race);
        const Bytes there = room.ordinary_on(set.nodes);
        const std::string name = set.nodes.ranges();
        if (!awaited || needed + own_race == Bytes{} || taken + needed + own_race <= there) continue;
        if (needed == Bytes{})
            return fmt::format("it could fill node {} before a VM that is starting there has its memory",
                               name);
        return shortage(needed, " on node " + name, there - taken,
                        fmt::format("the {} there for VMs", human(there)));
    }
    return std::nullopt;
}

}  // namespace

std::optional<std::string> refusal(const Domain& domain, const AdmissionFacts& facts, Rigour rigour) {
    const Capacity capacity = reconcile(facts.host, {});
    if (const CpuSet cpus = refused_ids(domain.cpu_lists, capacity.allowed, facts.cpusets_on_v1);
        !cpus.empty()) {
        return fmt::format("it is pinned to CPU {}, and the slice has {}", cpus.ranges(),
                           capacity.allowed.ranges());
    }
    if (const NodeSet nodes = refused_ids(domain.node_lists, capacity.mems, facts.cpusets_on_v1);
        !nodes.empty()) {
        return fmt::format("its memory is bound to node {}, and the slice has {}", nodes.ranges(),
                           capacity.mems.ranges());
    }

    // A VM that was starting and runs by now has taken its pages, so the kernel's counts include them.
    FreePages pages(facts, capacity);
    for (const auto& other : facts.starting) {
        const bool runs = std::ranges::any_of(
            facts.host.vms, [&](const Vm& vm) { return vm.name == other.name && vm.guest_memory; });
        if (other.name != domain.name && !runs) pages.take(other);
    }
    if (auto reason = pages.take(domain)) return reason;

    const Room room = room_of(facts.host);
    const Vm vm = as_running(domain);
    std::vector<Vm> others = other_vms(domain, facts);
    if (auto reason = lack_of_pinnable_memory(vm, others, facts, room)) return reason;
    if (rigour == Rigour::can_start) return std::nullopt;
    if (rigour == Rigour::all_fit) {
        if (auto reason = lack_on_host(vm, others, facts, room, pages.made_on_demand())) return reason;
    } else if (const Bytes needed = facts.overhead.ordinary_need(vm, facts.host.slice.hugepages_charged);
               needed > room.ordinary()) {
        return fmt::format("it needs {} of memory with QEMU's own, and the whole host has {} for VMs",
                           human(needed), human(room.ordinary()));
    } else if (auto reason = lack_at_once(domain, facts, capacity, pages.made_on_demand())) {
        return reason;
    }
    return lack_on_nodes(domain, std::move(others), facts, room, rigour);
}

bool has_not_grown(const Domain& now, const Domain& before) {
    const auto size_like = [](const Domain& domain, const MemoryPart& like) {
        Bytes size;
        for (const auto& part : domain.memory)
            size += part.nodes == like.nodes && part.page_size.has_value() == like.page_size.has_value()
                        ? part.size
                        : Bytes{};
        return size;
    };
    return (before.takes_all_at_start || !now.takes_all_at_start) &&
           std::ranges::all_of(now.memory, [&](const MemoryPart& part) {
               return size_like(now, part) <= size_like(before, part);
           });
}

}  // namespace sliceprobe

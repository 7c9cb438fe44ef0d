#include "model/oned/placement.hpp"

namespace sliceprobe {
namespace {

bool is_free(const OnedThread& thread) {
    return thread.owner == OnedThread::free;
}

// The vCPUs that a core has room for.
std::size_t vcpus_in(const OnedNode& node, const OnedCore& core, const OnedVm& vm) {
    if (core.empty() || node.dedicated.contains(core.front().cpu)) return 0;
    const auto free = static_cast<std::size_t>(std::ranges::count_if(core, is_free));
    if (vm.whole_cores)
        return free != 0 && std::ranges::none_of(core, [](const OnedThread& t) { return t.owner >= 0; }) ? 1
                                                                                                         : 0;
    const std::size_t group = std::max(vm.threads, 1U);
    return free / group * group;
}

std::size_t vcpus_in(const OnedNode& node, const OnedVm& vm) {
    std::size_t count = 0;
    for (const auto& core : node.cores) count += vcpus_in(node, core, vm);
    return count;
}

bool has_memory_for(const OnedNode& node, const OnedCell& cell, Bytes page_size) {
    const auto has_pages = [&](const OnedPool& pool) {
        return pool.page_size == page_size && page_size * pool.used + cell.memory <= page_size * pool.pages;
    };
    return node.usage_kib >= 0 && node.allocated() + cell.memory <= node.total() &&
           (page_size == Bytes{} || std::ranges::any_of(node.pools, has_pages));
}

void place_cell(OnedNode& node, const OnedCell& cell, const OnedVm& vm) {
    node.usage_kib += static_cast<std::int64_t>(cell.memory.kib());
    for (auto& pool : node.pools) {
        if (vm.page_size != Bytes{} && pool.page_size == vm.page_size)
            pool.used += cell.memory.count / vm.page_size.count;
    }
    std::size_t left = vm.pinned ? cell.vcpus : 0;
    for (auto& core : node.cores) {
        for (auto count = std::min(left, vcpus_in(node, core, vm)); count != 0; --count, --left) {
            std::ranges::find_if(core, is_free)->owner = vm.id;
            if (vm.whole_cores) node.dedicated.insert(core.front().cpu);
        }
    }
}

bool has_cpus_for(const OnedNode& node, const OnedCell& cell, const OnedVm& vm) {
    if (vm.pinned) return vcpus_in(node, vm) >= cell.vcpus;
    return !node.is_wholly_reserved() && vm.affinity.value_or(node.id) == node.id;
}

void release_vm(OnedNode& node, const OnedVm& vm) {
    for (const auto& cell : vm.cells) {
        if (!cell.is_placed() || cell.memory_node != node.id) continue;
        node.usage_kib -= static_cast<std::int64_t>(cell.memory.kib());
        for (auto& pool : node.pools) {
            if (vm.page_size != Bytes{} && pool.page_size == vm.page_size)
                pool.used -= std::min(pool.used, cell.memory.count / vm.page_size.count);
        }
    }
    for (auto& core : node.cores) {
        for (auto& thread : core) {
            if (thread.owner != vm.id) continue;
            thread.owner = OnedThread::free;
            node.dedicated = node.dedicated - CpuSet{core.front().cpu};
        }
    }
}

}  // namespace

std::optional<OnedHost> with_vm_placed(OnedHost host, const OnedVm& vm) {
    host.allocated_cpu += vm.cpu;
    host.allocated_memory += vm.memory;
    if (host.allocated_cpu > host.max_cpu || host.allocated_memory > host.max_memory) return std::nullopt;
    for (const auto& cell : vm.cells) {
        // oned takes the node with the most free CPUs, and of two such the higher.
        OnedNode* best = nullptr;
        for (auto& node : host.nodes) {
            if (has_cpus_for(node, cell, vm) && has_memory_for(node, cell, vm.page_size) &&
                (best == nullptr || vcpus_in(node, vm) >= vcpus_in(*best, vm)))
                best = &node;
        }
        if (best == nullptr) return std::nullopt;
        place_cell(*best, cell, vm);
    }
    return host;
}

OnedHost without_vms(OnedHost host, const std::vector<const OnedVm*>& vms) {
    for (const OnedVm* vm : vms) {
        host.allocated_cpu -= std::min(host.allocated_cpu, vm->cpu);
        host.allocated_memory = host.allocated_memory - vm->memory;
        for (auto& node : host.nodes) release_vm(node, *vm);
    }
    const CpuSet forbidden = host.forbidden();
    for (auto& node : host.nodes) {
        for (auto& core : node.cores) {
            for (auto& thread : core) {
                if (is_free(thread) && forbidden.contains(thread.cpu)) thread.owner = OnedThread::reserved;
            }
        }
        // While a node is held, its room is the best sign of what it will offer.
        const auto room = host.room.nodes.find(node.id);
        if (node.total_kib == 0 && room != host.room.nodes.end() && !node.is_wholly_reserved())
            node.total_kib = static_cast<std::int64_t>(room->second.kib());
    }
    return host;
}

}  // namespace sliceprobe

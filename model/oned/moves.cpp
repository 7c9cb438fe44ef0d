#include "model/oned/moves.hpp"

#include <fmt/format.h>

namespace sliceprobe {
namespace {

constexpr std::string_view ask_status =
    "For the command that gives the VM new pins, run 'slicectl status' as oneadmin.";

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

void pin_cell(OnedNode& node, const OnedCell& cell, const OnedVm& vm) {
    node.usage_kib += static_cast<std::int64_t>(cell.memory.kib());
    for (auto& pool : node.pools) {
        if (vm.page_size != Bytes{} && pool.page_size == vm.page_size)
            pool.used += cell.memory.count / vm.page_size.count;
    }
    std::size_t left = cell.vcpus;
    for (auto& core : node.cores) {
        for (auto count = std::min(left, vcpus_in(node, core, vm)); count != 0; --count, --left) {
            std::ranges::find_if(core, is_free)->owner = vm.id;
            if (vm.whole_cores) node.dedicated.insert(core.front().cpu);
        }
    }
}

bool is_open_to_pins(const OnedHost& host) {
    if (!host.is_ours() || host.state != HostState::monitored || !host.takes_pinned_vms) return false;
    const Reservations reservations = compare_reservations(host, host.forbidden());
    return !reservations.update_due() && reservations.forbidden_by_vm.empty();
}

// `onevm undeploy` returns at once, and a guest may never shut down.
std::string undeploy_and_wait(const OnedVm& vm) {
    return fmt::format(
        "onevm undeploy {0} && timeout 1h sh -c 'until onevm show {0} -x | grep -q \"<STATE>9<\"; do sleep "
        "2; done'",
        vm.id);
}

// Should the VM then not fit after all, oned would keep its old pins, and charge nothing for them.
std::string undeploy_and_forget_pins(const OnedVm& vm) {
    return fmt::format(
        "{} && onedb change-body vm --id {} "
        "'//NUMA_NODE/CPUS|//NUMA_NODE/NODE_ID|//NUMA_NODE/MEMORY_NODE_ID' --delete",
        undeploy_and_wait(vm), vm.id);
}

}  // namespace

Finding needing_new_pins(std::int64_t vm, Finding finding) {
    finding.subject = std::to_string(vm);
    finding.choices = {std::string(ask_status)};
    return finding;
}

std::optional<OnedHost> with_vm_pinned(OnedHost host, const OnedVm& vm) {
    host.allocated_cpu += vm.cpu;
    host.allocated_memory += vm.memory;
    if (host.allocated_cpu > host.max_cpu || host.allocated_memory > host.max_memory) return std::nullopt;
    for (const auto& cell : vm.cells) {
        // oned takes the node with the most free CPUs, and of two such the higher.
        OnedNode* best = nullptr;
        for (auto& node : host.nodes) {
            if (vcpus_in(node, vm) >= cell.vcpus && has_memory_for(node, cell, vm.page_size) &&
                (best == nullptr || vcpus_in(node, vm) >= vcpus_in(*best, vm)))
                best = &node;
        }
        if (best == nullptr) return std::nullopt;
        pin_cell(*best, cell, vm);
    }
    return host;
}

const OnedHost* Mover::take_room(const OnedHost& from, const OnedVm& vm) {
    for (const auto& host : hosts_) {
        if (host.cluster != from.cluster || !is_open_to_pins(host)) continue;
        const auto promised = promised_.find(host.id);
        if (auto after = with_vm_pinned(promised == promised_.end() ? host : promised->second, vm)) {
            promised_.insert_or_assign(host.id, std::move(*after));
            return &host;
        }
    }
    return nullptr;
}

Mover::Advice Mover::advise(const OnedHost& host, const OnedVm& vm) {
    if (vm.state == OnedVm::State::other) {
        return {.choice =
                    fmt::format("VM {} can be moved once it runs or is powered off. Resume or recover it, "
                                "or wait. Then run 'slicectl status' again.",
                                vm.id)};
    }
    // For one cell, oned's test is exact, and the scheduler can be left to choose.
    const bool one_cell = vm.cells.size() <= 1;
    if (vm.state == OnedVm::State::powered_off)
        return {one_cell ? fmt::format("onevm undeploy {}", vm.id) : undeploy_and_forget_pins(vm)};
    if (one_cell) return {fmt::format("{} && onevm resume {}", undeploy_and_wait(vm), vm.id)};

    const OnedHost* target = take_room(host, vm);
    if (target != nullptr && !vm.needs_scheduler)
        return {fmt::format("{} && onevm deploy {} {}", undeploy_and_forget_pins(vm), vm.id, target->id)};
    if (target != nullptr) {
        return {.choice = fmt::format(
                    "Host {1} has room for all {2} cells of VM {0}. If the VM's requirements allow "
                    "that host, run 'onevm undeploy {0}', and when that is done 'onevm deploy {0} {1}'.",
                    vm.id, target->id, vm.cells.size())};
    }
    return {.choice = fmt::format(
                "No open host has room for all {1} cells of VM {0}. Make room, and run 'slicectl "
                "status' again. Or run 'onevm undeploy {0}', and leave it off until there is room.",
                vm.id, vm.cells.size())};
}

void Mover::add_remedies(const OnedHost& host, Findings& found) {
    // A VM that leaves a node which was never charged for it takes that node's USAGE below zero.
    const bool undercharged = std::ranges::any_of(found, [](const Finding& finding) {
        return finding.name.starts_with("usage-") && finding.severity == Severity::error;
    });
    std::map<std::int64_t, Advice> given;
    for (auto& finding : found) {
        if (finding.choices.empty() || finding.choices.front() != ask_status) continue;
        const OnedVm* vm = host.find_vm(std::stoll(finding.subject));
        if (vm == nullptr) {
            finding.choices = {
                "Undeploying and resuming a VM gives it new pins. For the exact command, run this "
                "as a user whose 'onevm list' shows the VM."};
        } else if (vm->host != host.id) {
            finding.choices = {fmt::format("VM {} is migrating away. Wait for that.", vm->id)};
        } else if (undercharged) {
            finding.choices = {
                "Mend the host's USAGE before you move or end a VM. Then run 'slicectl status' again."};
        } else {
            if (!given.contains(vm->id)) given.emplace(vm->id, advise(host, *vm));
            const auto& [remedy, choice] = given.at(vm->id);
            finding.remedy = remedy;
            finding.choices.assign(choice.empty() ? 0 : 1, choice);
        }
    }
}

}  // namespace sliceprobe

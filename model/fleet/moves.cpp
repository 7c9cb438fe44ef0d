// Only an undeploy gives any VM new pins and keeps the books true. A migration, and so `onevm resched`, does
// not test whether the VM fits, and frees the wrong pins of one that is powered off. A resize makes uneven
// cells even.

#include <fmt/format.h>

#include "model/capacity/qemu_share.hpp"
#include "model/fleet/books.hpp"

namespace sliceprobe {
namespace {

constexpr std::string_view ask_status =
    "For the command that gives the VM new pins, run 'slicectl status' as oneadmin.";

bool wants_new_pins(const Finding& finding) {
    return !finding.choices.empty() && finding.choices.front() == ask_status;
}

// `onevm undeploy` returns at once, and a guest may never shut down.
std::string undeploy_and_wait(const OnedVm& vm) {
    return fmt::format(
        "onevm undeploy {0} && timeout 1h sh -c 'until onevm show {0} -x | grep -q \"<STATE>9<\"; do sleep "
        "2; done'",
        vm.id);
}

// If a VM of several cells does not fit at its next deploy, oned keeps its old pins and charges nothing for
// them.
std::string undeploy_and_forget_pins(const OnedVm& vm) {
    return fmt::format(
        "{} && onedb change-body vm --id {} "
        "'//NUMA_NODE/CPUS|//NUMA_NODE/NODE_ID|//NUMA_NODE/MEMORY_NODE_ID' --delete",
        undeploy_and_wait(vm), vm.id);
}

// This test is stricter than oned's, so that it needs no copy of the scheduler. All the VMs must get their
// CPUs from whole cores of this node that are free now.
bool all_fit_on(const OnedNode& node, const OnedHost& host, const std::vector<const OnedVm*>& vms) {
    const CpuSet forbidden = host.forbidden();
    const auto is_free = [&](const OnedThread& thread) {
        return thread.owner == OnedThread::free && !forbidden.contains(thread.cpu);
    };
    std::int64_t cpus = 0;
    for (const auto& core : node.cores) cpus += std::ranges::all_of(core, is_free) ? std::ssize(core) : 0;
    const std::int64_t threads = node.cores.empty() ? 1 : std::ssize(node.cores.back());
    // A VM with an odd number of vCPUs can split a core, which then serves only VMs of one vCPU.
    const bool takes_cores =
        std::ranges::any_of(vms, [](const OnedVm* vm) { return vm->whole_cores || vm->vcpus > 1; });
    // While a node is held, its room is the best sign of what it will offer.
    const Bytes room =
        host.room.nodes.contains(node.id) ? host.room.nodes.at(node.id) - node.hugepages() : Bytes{};
    Bytes needed = node.allocated();
    std::map<Bytes, Bytes> pages;
    for (const OnedVm* vm : vms) {
        if (vm->affinity && vm->affinity != node.id) return false;
        const std::int64_t cores = vm->whole_cores ? vm->vcpus : (vm->vcpus + threads - 1) / threads;
        if (vm->pinned) cpus -= takes_cores ? cores * threads : 1;
        if (vm->memory_nodes() == NodeSet{node.id}) continue;
        needed += vm->memory;
        if (vm->page_size != Bytes{}) pages[vm->page_size] += vm->memory;
    }
    for (const auto& pool : node.pools)
        pages[pool.page_size] =
            pages[pool.page_size] - pool.page_size * (pool.pages - std::min(pool.pages, pool.used));
    return cpus >= 0 && host.can_pin_on(node) &&
           needed <= (node.total_kib == 0 ? room - usual_share(room) : node.total()) &&
           std::ranges::all_of(pages, [](const auto& lacking) { return lacking.second == Bytes{}; });
}

// While any VM stays on a forbidden CPU the host is held, and none of the others can come back.
bool can_all_come_back(const OnedHost& host, std::vector<const OnedVm*> vms) {
    const auto holders = host.pins_among(host.forbidden());
    const auto leaves = [&](const auto& holder) {
        return std::ranges::count(vms, holder.first, &OnedVm::id) != 0;
    };
    if (host.state != HostState::monitored || host.allocated_memory > host.max_memory ||
        host.allocated_cpu > host.max_cpu || !std::ranges::all_of(holders, leaves))
        return false;
    std::erase_if(vms, [](const OnedVm* vm) { return vm->state == OnedVm::State::powered_off; });
    const auto is_plain = [&](const OnedVm* vm) {
        return vm->state == OnedVm::State::running && vm->cells.size() <= 1 && !vm->needs_scheduler;
    };
    return std::ranges::all_of(vms, is_plain) &&
           std::ranges::any_of(host.nodes, [&](const OnedNode& node) { return all_fit_on(node, host, vms); });
}

void cure(const OnedHost& host, const OnedVm& vm, bool can_come_back, Finding& finding) {
    finding.choices.clear();
    // For one cell, oned's test is exact, and the scheduler can be left to choose.
    const bool one_cell = vm.cells.size() <= 1;
    const auto rescheduled = fmt::format("{} && onevm resume {}", undeploy_and_wait(vm), vm.id);
    if (vm.state == OnedVm::State::powered_off) {
        finding.remedy = one_cell ? fmt::format("onevm undeploy {}", vm.id) : undeploy_and_forget_pins(vm);
    } else if (vm.state != OnedVm::State::running) {
        finding.choices = {
            fmt::format("VM {} can be moved once it runs or is powered off. Resume or recover it, or wait. "
                        "Then run 'slicectl status' again.",
                        vm.id)};
    } else if (can_come_back) {
        finding.remedy = rescheduled;
        if (vm.pinned == host.takes_pinned_vms) return;
        finding.choices = {
            "The host's PIN_POLICY keeps the scheduler from it. If a VM stays pending once the host is open, "
            "put it there with 'onevm deploy --enforce'."};
    } else if (one_cell) {
        finding.choices = {fmt::format("VM {} stays off until a host has room for it. Once one has, run: {}",
                                       vm.id, rescheduled)};
    } else {
        finding.choices = {fmt::format(
            "Choose a HOST with room for all cells of VM {0}, and run: {1} && onevm deploy {0} HOST", vm.id,
            undeploy_and_forget_pins(vm))};
    }
}

}  // namespace

Finding needing_new_pins(std::int64_t vm, Finding finding) {
    finding.subject = std::to_string(vm);
    finding.choices = {std::string(ask_status)};
    return finding;
}

void add_cures_with_new_pins(const OnedHost& host, Findings& found) {
    std::vector<const OnedVm*> movable;
    std::vector<Finding*> waiting;
    for (auto& finding : found) {
        if (!wants_new_pins(finding)) continue;
        const OnedVm* vm = host.find_vm(std::stoll(finding.subject));
        if (vm == nullptr) {
            finding.choices = {
                "Undeploying and resuming a VM gives it new pins. For the exact command, run this "
                "as a user whose 'onevm list' shows the VM."};
        } else if (vm->host != host.id) {
            finding.choices = {fmt::format("VM {} is migrating away. Wait for that.", vm->id)};
        } else if (is_undercharged(host)) {
            finding.choices = {
                "Mend the host's USAGE before you move or end a VM. Then run 'slicectl status' again."};
        } else {
            waiting.push_back(&finding);
            if (std::ranges::count(movable, vm) == 0) movable.push_back(vm);
        }
    }
    const bool can_come_back = !movable.empty() && can_all_come_back(host, movable);
    for (Finding* finding : waiting)
        cure(host, *host.find_vm(std::stoll(finding->subject)), can_come_back, *finding);
}

}  // namespace sliceprobe

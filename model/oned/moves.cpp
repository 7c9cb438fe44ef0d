#include "model/oned/moves.hpp"

#include <fmt/format.h>

#include "model/oned/books.hpp"
#include "model/oned/placement.hpp"

namespace sliceprobe {
namespace {

constexpr std::string_view ask_status =
    "For the command that gives the VM new pins, run 'slicectl status' as oneadmin.";

bool is_open_to(const OnedHost& host, const OnedVm& vm) {
    if (!host.is_ours() || host.state != HostState::monitored || host.takes_pinned_vms != vm.pinned)
        return false;
    const Reservations reservations = compare_reservations(host, host.forbidden());
    return !reservations.update_due() && reservations.forbidden_by_vm.empty();
}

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

const OnedHost* Mover::take_room(const OnedHost& from, const OnedVm& vm) {
    for (const auto& host : hosts_) {
        if (host.cluster != from.cluster || !is_open_to(host, vm)) continue;
        const auto promised = promised_.find(host.id);
        if (auto after = with_vm_placed(promised == promised_.end() ? host : promised->second, vm)) {
            promised_.insert_or_assign(host.id, std::move(*after));
            return &host;
        }
    }
    return nullptr;
}

// `home` is the VM's own host as it will be when it opens again, if these remedies are all that it waits for.
Mover::Advice Mover::advise(const OnedHost& host, const OnedVm& vm, std::optional<OnedHost>& home) {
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
    const auto rescheduled = fmt::format("{} && onevm resume {}", undeploy_and_wait(vm), vm.id);
    if (auto after = one_cell && home ? with_vm_placed(*home, vm) : std::nullopt) {
        home = std::move(after);
        return {rescheduled};
    }
    const OnedHost* target = take_room(host, vm);
    if (target == nullptr) {
        return {.choice = fmt::format(
                    "No open host has room for all of VM {0}. Make room, and run 'slicectl status' "
                    "again. Or run 'onevm undeploy {0}', and leave it off until there is room.",
                    vm.id)};
    }
    if (vm.needs_scheduler) {
        return {.choice = fmt::format(
                    "Host {1} has room for all of VM {0}. If the VM's requirements allow that host, "
                    "run 'onevm undeploy {0}', and when that is done 'onevm deploy {0} {1} --enforce'.",
                    vm.id, target->id)};
    }
    return {one_cell
                ? rescheduled
                : fmt::format("{} && onevm deploy {} {}", undeploy_and_forget_pins(vm), vm.id, target->id)};
}

std::map<std::int64_t, Mover::Advice> Mover::advise_all(const OnedHost& host,
                                                        const std::vector<const OnedVm*>& vms) {
    std::map<std::int64_t, Advice> given;
    if (vms.empty()) return given;
    const auto before = promised_;
    const auto promised = promised_.find(host.id);
    std::optional<OnedHost> home;
    if (host.state == HostState::monitored)
        home = without_vms(promised == promised_.end() ? host : promised->second, vms);
    for (const OnedVm* vm : vms) given[vm->id] = advise(host, *vm, home);

    // One VM that stays on a forbidden CPU keeps its host closed to those that would come back.
    const auto stays = [&](const auto& holder) {
        return !given.contains(holder.first) || given.at(holder.first).remedy.empty();
    };
    if (std::ranges::none_of(compare_reservations(host, host.forbidden()).forbidden_by_vm, stays))
        return given;
    promised_ = before;
    home.reset();
    for (const OnedVm* vm : vms) given[vm->id] = advise(host, *vm, home);
    return given;
}

void Mover::add_remedies(const OnedHost& host, Findings& found) {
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
    const auto given = advise_all(host, movable);
    for (Finding* finding : waiting) {
        const auto& [remedy, choice] = given.at(std::stoll(finding->subject));
        finding->remedy = remedy;
        finding->choices.assign(choice.empty() ? 0 : 1, choice);
    }
}

}  // namespace sliceprobe

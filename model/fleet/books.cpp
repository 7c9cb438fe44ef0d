#include "model/fleet/books.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "base/quoting.hpp"
#include "model/findings/table.hpp"

namespace sliceprobe {
namespace {

/// What oned will take off a node, or off one of its pools, when the host's VMs have left.
struct Charge {
    std::uint64_t least = 0;
    std::uint64_t most = 0;  ///< More while a VM migrates away, since its cells then describe the target.
};

// In KiB, or with a `page_size` in pages. None unless all of the host's VMs are known.
std::optional<Charge> charge_on(const OnedHost& host, unsigned node, Bytes page_size = {}) {
    const std::uint64_t unit = page_size == Bytes{} ? 1024 : page_size.count;
    Charge charge;
    std::size_t seen = 0;
    for (const auto& vm : host.vms) {
        if (!host.vm_ids.contains(vm.id)) continue;
        ++seen;
        if (page_size != Bytes{} && vm.page_size != page_size) continue;
        for (const auto& cell : vm.cells) {
            const std::uint64_t amount = cell.memory.count / unit;
            const bool here = vm.host == host.id && cell.is_placed() && cell.memory_node == node;
            if (here) charge.least += amount;
            if (here || vm.host != host.id) charge.most += amount;
        }
    }
    return seen == host.vm_ids.size() ? std::optional(charge) : std::nullopt;
}

// Each path names the value that it replaces, so a command that has gone stale changes nothing.
std::string change_host(const OnedHost& host, const std::string& path, std::string_view value) {
    return fmt::format("onedb change-body host --id {} {} {}", host.id, shell_word(path), shell_word(value));
}

std::string signed_size(std::int64_t kib) {
    return (kib < 0 ? "-" : "") + human(Bytes::from_kib(std::abs(kib)));
}

Bytes charged_to_nodes(const OnedHost& host) {
    Bytes charged;
    for (const auto& node : host.nodes) charged += node.allocated();
    return charged;
}

/// A `USAGE`, of a node's memory or of a pool, and what it should be.
struct Booking {
    std::int64_t usage = 0;
    std::optional<Charge> charge;
    std::string element;  ///< Where the host's document has it.
    std::string subject;
    std::string evidence;

    bool is_too_low() const { return std::cmp_less(usage, charge ? charge->least : 0); }
    bool is_wrong() const { return is_too_low() || (charge && std::cmp_greater(usage, charge->most)); }

    Finding finding(const OnedHost& host, const char* consequence) const {
        if (!charge || charge->least != charge->most) {
            return {evidence,
                    consequence,
                    {},
                    {"For the right figure, run 'slicectl status' as oneadmin while no VM migrates."},
                    subject};
        }
        const auto path = fmt::format("{}/USAGE[.={}]", element, usage);
        return {evidence, consequence, change_host(host, path, std::to_string(charge->least)), {}, subject};
    }
};

std::vector<Booking> wrong_bookings_on(const OnedHost& host) {
    std::vector<Booking> all;
    for (const auto& node : host.nodes) {
        if (const Booking memory{node.usage_kib, charge_on(host, node.id)}; memory.is_wrong()) {
            const auto held =
                memory.charge ? ", and its VMs hold " + human(Bytes::from_kib(memory.charge->least)) : "";
            all.push_back(
                {memory.usage, memory.charge, fmt::format("//NODE[NODE_ID={}]/MEMORY", node.id),
                 fmt::format("node {}", node.id),
                 fmt::format("node {}'s USAGE is {}{}", node.id, signed_size(node.usage_kib), held)});
        }
        for (const auto& [size, pages, used] : node.pools) {
            const Booking pool{static_cast<std::int64_t>(used), charge_on(host, node.id, size)};
            if (size == Bytes{} || !pool.is_wrong()) continue;
            all.push_back({pool.usage, pool.charge,
                           fmt::format("//NODE[NODE_ID={}]/HUGEPAGE[SIZE={}]", node.id, size.kib()),
                           fmt::format("node {} {}", node.id, human(size)),
                           fmt::format("node {} has {} pages of {} in use, and its VMs hold {}", node.id,
                                       used, human(size), pool.charge->least)});
        }
    }
    // Without the VMs, one sign is left: whatever a node is charged, the host is charged too.
    if (all.empty() && charged_to_nodes(host) > host.allocated_memory && !charge_on(host, 0)) {
        all.push_back({.subject = "nodes",
                       .evidence = fmt::format("the nodes' USAGE comes to {}, and all VMs hold {}",
                                               human(charged_to_nodes(host)), human(host.allocated_memory))});
    }
    return all;
}

bool is_left_behind(const OnedHost& host, const OnedThread& thread) {
    if (thread.owner < 0) return false;
    const OnedVm* vm = host.find_vm(thread.owner);
    return !host.vm_ids.contains(thread.owner) ||
           (vm != nullptr && vm->host == host.id && !vm->cpus().contains(thread.cpu));
}

std::string core_text(const OnedCore& core) {
    std::vector<std::string> threads;
    threads.reserve(core.size());
    for (const auto& [cpu, owner] : core) threads.push_back(fmt::format("{}:{}", cpu, owner));
    return fmt::to_string(fmt::join(threads, ","));
}

// The command frees every pin that is left behind on the core. So two VMs that shared the core get the same
// command, and neither makes the other's stale.
std::string free_core(const OnedHost& host, const OnedNode& node, const OnedCore& core) {
    OnedCore kept;
    std::ranges::copy_if(core, std::back_inserter(kept),
                         [&](const OnedThread& thread) { return !is_left_behind(host, thread); });
    for (const auto& thread : core) {
        if (std::ranges::count(kept, thread.cpu, &OnedThread::cpu) == 0) kept.push_back({thread.cpu});
    }
    std::ranges::stable_sort(kept, {}, &OnedThread::cpu);
    const auto element = fmt::format("//CORE[CPUS=\"{}\"]", core_text(core));
    const bool stays_dedicated = std::ranges::any_of(kept, [](const OnedThread& t) { return t.owner >= 0; });
    const bool opens = node.dedicated.contains(core.front().cpu) && !stays_dedicated;
    return (opens ? change_host(host, element + "/DEDICATED", "NO") + " && " : "") +
           change_host(host, element + "/CPUS", core_text(kept));
}

// A reserved CPU shows no owner, and is a finding of its own.
CpuSet unbooked_pins(const OnedHost& host, const OnedVm& vm) {
    CpuSet booked;
    for (const auto& node : host.nodes) {
        for (const auto& [cpu, owner] : node.threads()) {
            if (owner == vm.id || owner == OnedThread::reserved) booked.insert(cpu);
        }
    }
    return vm.cpus() - booked;
}

std::vector<const OnedVm*> vms_at_home(const OnedHost& host) {
    std::vector<const OnedVm*> vms;
    for (const auto& vm : host.vms) {
        if (vm.host == host.id && host.vm_ids.contains(vm.id)) vms.push_back(&vm);
    }
    return vms;
}

bool lacks_place(const OnedVm& vm) {
    return std::ranges::any_of(
        vm.cells, [](const OnedCell& cell) { return cell.memory > Bytes{} && !cell.is_placed(); });
}

}  // namespace

bool is_undercharged(const OnedHost& host) {
    return std::ranges::any_of(wrong_bookings_on(host), &Booking::is_too_low);
}

std::vector<std::int64_t> unaccounted_vms(const OnedHost& host) {
    std::vector<std::int64_t> unseen;
    std::ranges::copy_if(host.vm_ids, std::back_inserter(unseen),
                         [&](std::int64_t vm) { return host.find_vm(vm) == nullptr; });
    if (unseen.empty() || charged_to_nodes(host) != host.allocated_memory) return unseen;
    const auto owners = host.pins_among(host.cpus());
    std::erase_if(unseen, [&](std::int64_t vm) { return owners.contains(vm); });
    return unseen;
}

bool books_seem_wrong(const OnedHost& host) {
    Findings found;
    run_rules<OnBooks>(found, every_rule, host);
    return any_warning(found) || !unaccounted_vms(host).empty();
}

namespace rules {

void usage_negative(const OnedHost& host, Found& found) {
    for (const auto& booking : wrong_bookings_on(host)) {
        if (booking.usage >= 0) continue;
        found.add(booking.finding(
            host,
            "oned would give away more than the node has, and can abort. So the node is closed to new VMs. "
            "If the slice has left the node, the host takes no pinned VM at all."));
    }
}

void usage_differs(const OnedHost& host, Found& found) {
    const char* too_low =
        "oned gives the same memory to further VMs, and the usage goes below zero when these leave.";
    for (const auto& booking : wrong_bookings_on(host)) {
        if (!booking.is_too_low()) {
            found.add(booking.finding(host, "oned keeps memory for VMs that are gone."));
        } else if (booking.usage >= 0) {
            found.add(Severity::error, booking.finding(host, too_low));
        }
    }
}

void pin_left_behind(const OnedHost& host, Found& found) {
    std::map<std::int64_t, std::pair<CpuSet, std::vector<std::string>>> by_vm;
    for (const auto& node : host.nodes) {
        for (const auto& core : node.cores) {
            for (const auto& thread : core) {
                if (!is_left_behind(host, thread)) continue;
                auto& [cpus, steps] = by_vm[thread.owner];
                cpus.insert(thread.cpu);
                if (auto step = free_core(host, node, core); steps.empty() || steps.back() != step)
                    steps.push_back(std::move(step));
            }
        }
    }
    for (auto& [vm, entry] : by_vm) {
        auto& [cpus, steps] = entry;
        if (!(cpus & host.forbidden()).empty()) steps.emplace_back("slicectl sync");
        found.add({.evidence = fmt::format("oned keeps CPU {} for VM {}, which has left {}", cpus.ranges(),
                                           vm, host.vm_ids.contains(vm) ? "it" : "the host"),
                   .consequence = "No other VM gets that CPU, and it cannot be reserved.",
                   .remedy = fmt::to_string(fmt::join(steps, " && ")),
                   .subject = std::to_string(vm)});
    }
}

void vm_without_pins(const OnedHost& host, Found& found) {
    for (const OnedVm* vm : vms_at_home(host)) {
        if (!lacks_place(*vm)) continue;
        found.add(needing_new_pins(
            vm->id, {fmt::format("VM {} asks for {}, and has none", vm->id, vm->pinned ? "pins" : "a node"),
                     "It did not fit, and oned deployed it all the same. It fails to start, or runs where no "
                     "node is charged for it."}));
    }
}

void vm_pins_unbooked(const OnedHost& host, Found& found) {
    for (const OnedVm* vm : vms_at_home(host)) {
        const CpuSet unbooked = vm->pinned && !lacks_place(*vm) ? unbooked_pins(host, *vm) : CpuSet{};
        if (unbooked.empty()) continue;
        found.add(needing_new_pins(
            vm->id,
            {fmt::format("VM {} has CPU {}, which oned has not booked for it", vm->id, unbooked.ranges()),
             "It did not fit, and kept the pins of its last host. Another VM can get the same CPUs."}));
    }
}

void vm_memory_far_in_oned(const OnedHost& host, Found& found) {
    for (const OnedVm* vm : vms_at_home(host)) {
        const auto cell = std::ranges::find_if(vm->cells, [](const OnedCell& each) {
            return each.is_placed() && each.node != each.memory_node;
        });
        if (!vm->pinned || cell == vm->cells.end()) continue;
        // Where the slice has no memory on its CPUs' node, the host has a finding of its own.
        const bool avoidable = host.has_memory_of(*cell->node);
        found.add(avoidable ? Severity::warning : Severity::note,
                  {.evidence = fmt::format("VM {} has CPUs on node {} and their memory on node {}", vm->id,
                                           *cell->node, *cell->memory_node),
                   .consequence = "Its own node had too little memory left. The far memory is slower.",
                   .choices = {"Once one node has room for both, undeploy the VM and resume it."},
                   .subject = std::to_string(vm->id)});
    }
}

}  // namespace rules
}  // namespace sliceprobe

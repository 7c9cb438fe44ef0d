#include "model/oned/books.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/quoting.hpp"
#include "model/findings/table.hpp"
#include "model/oned/moves.hpp"

namespace sliceprobe {
namespace {

/// What oned will take off a node, or off one of its pools, when the host's VMs have left.
struct Claim {
    std::uint64_t least = 0;
    std::uint64_t most = 0;  ///< More while a VM migrates away, since its cells then describe the target.
};

// In KiB, or with a `page_size` in pages.
std::optional<Claim> claim_on(const OnedHost& host, unsigned node, Bytes page_size = {}) {
    const auto amount = [&](Bytes size) {
        return page_size == Bytes{} ? size.kib() : size.count / page_size.count;
    };
    Claim claim;
    std::size_t seen = 0;
    for (const auto& vm : host.vms) {
        if (!host.vm_ids.contains(vm.id)) continue;
        ++seen;
        if (page_size != Bytes{} && vm.page_size != page_size) continue;
        for (const auto& cell : vm.cells) {
            const bool here = vm.host == host.id && cell.is_placed() && cell.memory_node == node;
            if (here) claim.least += amount(cell.memory);
            if (here || vm.host != host.id) claim.most += amount(cell.memory);
        }
    }
    return seen == host.vm_ids.size() ? std::optional(claim) : std::nullopt;
}

// Each path names the value that it replaces, so a command that has gone stale changes nothing.
std::string change_host(const OnedHost& host, const std::string& path, std::string_view value) {
    return fmt::format("onedb change-body host --id {} {} {}", host.id, shell_word(path), shell_word(value));
}

Remedy mend_usage(const OnedHost& host, const std::string& element, std::int64_t usage,
                  const std::optional<Claim>& claim) {
    if (!claim || claim->least != claim->most) return {};
    return change_host(host, fmt::format("{}/USAGE[.={}]", element, usage), std::to_string(claim->least));
}

std::string signed_size(std::int64_t kib) {
    return (kib < 0 ? "-" : "") + human(Bytes::from_kib(std::abs(kib)));
}

std::vector<std::string> choices_without(const Remedy& remedy) {
    if (!remedy.empty()) return {};
    return {"For the right figure, run 'slicectl status' as oneadmin while no VM migrates."};
}

/// A `USAGE` that is not what the VMs hold.
struct Misbooking {
    std::string evidence;
    std::string subject;
    Remedy remedy = {};
    bool too_low = false;
    bool negative = false;
};

std::optional<Misbooking> misbooked_memory(const OnedHost& host, const OnedNode& node) {
    const auto claim = claim_on(host, node.id);
    const std::uint64_t usage = node.allocated().kib();
    const bool negative = node.usage_kib < 0;
    if (!negative && (!claim || (claim->least <= usage && usage <= claim->most))) return std::nullopt;
    std::string evidence = fmt::format("node {}'s USAGE is {}", node.id, signed_size(node.usage_kib));
    if (claim) evidence += fmt::format(", and its VMs hold {}", human(Bytes::from_kib(claim->least)));
    const auto element = fmt::format("//NODE[NODE_ID={}]/MEMORY", node.id);
    return Misbooking{std::move(evidence), fmt::format("node {}", node.id),
                      mend_usage(host, element, node.usage_kib, claim), negative || usage < claim->least,
                      negative};
}

std::optional<Misbooking> misbooked_pages(const OnedHost& host, const OnedNode& node, const OnedPool& pool) {
    const auto claim = pool.page_size == Bytes{} ? std::nullopt : claim_on(host, node.id, pool.page_size);
    if (!claim || (claim->least <= pool.used && pool.used <= claim->most)) return std::nullopt;
    const auto element = fmt::format("//NODE[NODE_ID={}]/HUGEPAGE[SIZE={}]", node.id, pool.page_size.kib());
    return Misbooking{fmt::format("node {} has {} pages of {} in use, and its VMs hold {}", node.id,
                                  pool.used, human(pool.page_size), claim->least),
                      fmt::format("node {} {}", node.id, human(pool.page_size)),
                      mend_usage(host, element, static_cast<std::int64_t>(pool.used), claim),
                      pool.used < claim->least};
}

Bytes charged_to_nodes(const OnedHost& host) {
    Bytes charged;
    for (const auto& node : host.nodes) charged += node.allocated();
    return charged;
}

std::vector<Misbooking> misbookings_on(const OnedHost& host) {
    std::vector<Misbooking> all;
    for (const auto& node : host.nodes) {
        if (auto memory = misbooked_memory(host, node)) all.push_back(std::move(*memory));
        for (const auto& pool : node.pools) {
            if (auto pages = misbooked_pages(host, node, pool)) all.push_back(std::move(*pages));
        }
    }
    // Without the VMs, one sign is left: whatever a node is charged, the host is charged too.
    if (all.empty() && charged_to_nodes(host) > host.allocated_memory &&
        !claim_on(host, host.nodes.front().id)) {
        all.push_back({fmt::format("the nodes' USAGE comes to {}, and all VMs hold {}",
                                   human(charged_to_nodes(host)), human(host.allocated_memory)),
                       "nodes"});
    }
    return all;
}

Finding finding_for(const Misbooking& fault, const char* consequence) {
    return {fault.evidence, consequence, fault.remedy, choices_without(fault.remedy), fault.subject};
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

// It frees every such pin of the core, so that the remedies for two VMs do not cross.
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
        for (const auto& core : node.cores) {
            for (const auto& [cpu, owner] : core) {
                if (owner == vm.id || owner == OnedThread::reserved) booked.insert(cpu);
            }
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

Findings audit_books(const OnedHost& host) {
    Findings found;
    run_rules<OnBooks>(found, every_rule, host);
    return found;
}

bool is_undercharged(const OnedHost& host) {
    return std::ranges::any_of(misbookings_on(host), &Misbooking::too_low);
}

std::vector<std::int64_t> unaccounted_vms(const OnedHost& host) {
    std::vector<std::int64_t> unseen;
    std::ranges::copy_if(host.vm_ids, std::back_inserter(unseen),
                         [&](std::int64_t vm) { return host.find_vm(vm) == nullptr; });
    if (unseen.empty() || charged_to_nodes(host) != host.allocated_memory) return unseen;
    const auto owners = compare_reservations(host, compare_reservations(host, {}).known).forbidden_by_vm;
    std::erase_if(unseen, [&](std::int64_t vm) { return owners.contains(vm); });
    return unseen;
}

bool has_same_books(const OnedHost& one, const OnedHost& other) {
    return one.vm_ids == other.vm_ids && one.allocated_memory == other.allocated_memory &&
           one.nodes == other.nodes;
}

namespace rules {

void usage_negative(const OnedHost& host, Found& found) {
    for (const auto& fault : misbookings_on(host)) {
        if (!fault.negative) continue;
        found.add(finding_for(
            fault,
            "oned would give away more than the node has, and can abort. So the node is closed to new VMs. "
            "If the slice has left the node, the host takes no pinned VM at all."));
    }
}

void usage_differs(const OnedHost& host, Found& found) {
    for (const auto& fault : misbookings_on(host)) {
        if (!fault.too_low) found.add(finding_for(fault, "oned keeps memory for VMs that are gone."));
        if (!fault.too_low || fault.negative) continue;
        found.add(Severity::error, finding_for(fault,
                                               "oned gives the same memory to further VMs, and the usage "
                                               "goes below zero when these leave."));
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
        const bool avoidable = !host.mems || host.mems->contains(*cell->node);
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

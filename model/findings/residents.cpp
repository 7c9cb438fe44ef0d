#include "model/findings/residents.hpp"

#include "base/file.hpp"
#include "model/findings/finding.hpp"
#include "model/phrases.hpp"

namespace sliceprobe {
namespace {

const Portion* home_of_unit(const std::string& unit, const Facts& facts) {
    return facts.host.applied && !unit.empty() ? facts.host.applied->portion_with(unit) : nullptr;
}

std::string confinement_in(const std::string& slice, const Facts& facts) {
    const Group* group = facts.around.top_group(slice);
    if (group == nullptr) return {};
    return fmt::format(
        ", on CPU {}{}", group->cpus.ranges(),
        group->own_memory_limit ? " and under a limit of " + human(*group->own_memory_limit) : "");
}

struct HeldPages {
    Bytes size;
    std::set<std::string> holders;
};

// Each holder counts for the slice that it is in after its next restart. The processes of one service share
// their pages, so only the largest counts.
std::map<std::string, HeldPages> pages_by_slice(const Facts& facts) {
    std::map<std::string, const PageHolder*> largest;
    for (const auto& holder : facts.around.page_holders) {
        const PageHolder*& known = largest[holder.cgroup.text()];
        if (known == nullptr || known->size < holder.size) known = &holder;
    }
    std::map<std::string, HeldPages> slices;
    Bytes mapped;
    for (const auto& [cgroup, holder] : largest) {
        const Portion* home = home_of_unit(service_holding(holder->cgroup), facts);
        HeldPages& held = slices[home == nullptr ? holder->cgroup.parts().front() : home->name];
        held.size += holder->size;
        held.holders.insert(holder->name);
        mapped += holder->size;
    }
    Bytes in_use = hugepages_in_use(facts.host.topology);
    for (const auto& vm : facts.around.vms) in_use = in_use - vm.hugepages;
    // A switch also maps the pages of the VMs that it serves, which makes it the largest holder by far.
    for (Bytes excess = mapped - in_use; excess > Bytes{};) {
        Bytes& size = std::ranges::max_element(slices, {}, [](const auto& entry) {
                          return entry.second.size;
                      })->second.size;
        const Bytes part = std::min(excess, size);
        size = size - part;
        excess = excess - part;
    }
    return slices;
}

// A process does not show the size of its pages, so the line is exact only where one size is in use.
std::string line_that_lists(Bytes held, const Topology& topology) {
    std::set<Bytes> sizes;
    for (const auto& node : topology.nodes) {
        for (const auto& pool : node.pools) {
            if (pool.free < pool.pages) sizes.insert(pool.page_size);
        }
    }
    if (sizes.size() != 1 || sizes.begin()->count % mebibyte != 0) return "its 'hugepages'";
    const Bytes page = *sizes.begin();
    return fmt::format("'hugepages = {} x {}M'", (held + page - Bytes{1}).count / page.count,
                       page.count / mebibyte);
}

}  // namespace

// A service that has a cgroup in its new slice has moved, even if a leftover process keeps the old cgroup.
std::vector<WaitingService> services_that_wait(const Facts& facts) {
    std::map<std::string, WaitingService> by_unit;
    for (const auto& cgroup : facts.around.services.running) {
        const std::string& unit = cgroup.parts().back();
        const std::string& slice = cgroup.parts().front();
        const Portion* home = home_of_unit(unit, facts);
        if (home != nullptr && (slice == home->name || !by_unit.contains(unit)))
            by_unit[unit] = {cgroup, home->name};
    }
    std::vector<WaitingService> waiting;
    for (const auto& [unit, service] : by_unit) {
        if (service.slice() != service.home) waiting.push_back(service);
    }
    return waiting;
}

namespace rules {

// It has no remedy to paste, since only the administrator knows how many storage daemons may be down at once.
void service_not_moved(const Facts& facts, Found& found) {
    std::map<std::pair<std::string, std::string>, std::vector<std::string>> by_move;
    for (const auto& each : services_that_wait(facts))
        by_move[{each.slice(), each.home}].push_back(each.unit());
    for (const auto& [move, units] : by_move) {
        found.add(
            {.evidence = fmt::format("{} {} in {}{}, until a restart moves {} to {}", first_few(units),
                                     units.size() == 1 ? "stays" : "stay", move.first,
                                     confinement_in(move.first, facts), units.size() == 1 ? "it" : "them",
                                     move.second),
             .consequence = "It competes for that slice's CPUs, and can be killed at that slice's limit.",
             .choices = {"Restart each one with 'systemctl restart', as soon as its work allows. Restart a "
                         "container with podman."},
             .subject = move.first + ' ' + move.second});
    }
}

void hugepages_unlisted(const Facts& facts, Found& found) {
    const bool charged = facts.host.slice.hugepages_charged;
    for (const auto& [name, held] : pages_by_slice(facts)) {
        const Group* group = facts.around.top_group(name);
        if (group == nullptr || !group->own_memory_limit || is_vm_group(group->path)) continue;
        const Portion* portion = facts.host.applied ? facts.host.applied->find(name) : nullptr;
        const Bytes limit = *group->own_memory_limit;
        // Where no layout could list them, the limit may well have been chosen with them in mind.
        const Bytes room = portion != nullptr ? size_of(portion->hugepages) : limit - group->held();
        if (held.size <= room || (portion == nullptr && charged)) continue;
        found.add({.evidence = fmt::format(
                       "{} holds {} of hugepages, for {}, but {}", name, human(held.size),
                       first_few(std::vector(held.holders.begin(), held.holders.end()), ", ", 4),
                       portion == nullptr
                           ? fmt::format("its limit of {} leaves {} for them", human(limit), human(room))
                           : "its section lists " + (room == Bytes{} ? "none" : human(room))),
                   .consequence =
                       charged ? "This kernel charges them to the slice's limit, where its allocations fail."
                               : "From systemd 259 on they are charged to the slice's limit, where its "
                                 "allocations fail.",
                   .choices = {portion == nullptr
                                   ? "Raise that limit by the size of the pages."
                                   : fmt::format("Put {} under [{}] in the layout, and run 'slicectl apply'.",
                                                 line_that_lists(held.size, facts.host.topology), name)},
                   .subject = name});
    }
}

void vm_helper_outside(const Facts& facts, Found& found) {
    std::vector<std::string> workers;
    std::vector<std::string> timers;
    bool is_limited = false;
    for (const auto& helper : facts.around.stray_helpers) {
        if (helper.name.starts_with("kvm-pit/")) {
            if (!facts.capacity.ignored.empty())
                timers.push_back(fmt::format("{} of {}", helper.name, helper.vm));
            continue;
        }
        const Group* group = facts.around.top_group(helper.cgroup.ancestor(1).name());
        is_limited = is_limited || (group != nullptr && group->limit());
        workers.push_back(
            fmt::format("{} ({}) of {} is in {}", helper.name, helper.id, helper.vm, helper.cgroup.text()));
    }
    const auto add = [&](Severity severity, Finding finding) {
        if (facts.host.applied) finding.remedy = "slicectl apply";
        if (!facts.host.applied)
            finding.choices = {"Install sliceprobe-tools, whose hook moves it at the VM's next start."};
        found.add(severity, std::move(finding));
    };
    if (!workers.empty()) {
        add(is_limited ? Severity::warning : Severity::note,
            {.evidence = first_few(workers, "; "),
             .consequence =
                 "That cgroup is charged for each page of the guest that virtiofsd touches first. At its "
                 "limit the kernel kills virtiofsd, or another service.",
             .subject = "virtiofsd"});
    }
    if (!timers.empty()) {
        add(Severity::note,
            {.evidence = fmt::format("{} may run outside the VMs' slice, on CPU {}", first_few(timers),
                                     facts.capacity.ignored.ranges()),
             .consequence = "The kernel's thread for a VM's timer takes time from the other slices' cores.",
             .subject = "kvm-pit"});
    }
}

}  // namespace rules
}  // namespace sliceprobe

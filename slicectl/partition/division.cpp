#include "slicectl/partition/division.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <filesystem>

#include "model/findings/residents.hpp"
#include "model/host/drift.hpp"
#include "model/phrases.hpp"
#include "output/units.hpp"
#include "parsers/cgroup/controllers.hpp"
#include "parsers/host.hpp"
#include "parsers/kernel/hardware.hpp"
#include "parsers/partition/layout.hpp"
#include "slicectl/change/carry_out.hpp"
#include "slicectl/change/kernel_files.hpp"
#include "slicectl/change/pins.hpp"
#include "slicectl/exec/pool_check.hpp"
#include "slicectl/partition/layout_journal.hpp"

namespace sliceprobe {
namespace {

std::vector<Portion> slices_in(const State& state) {
    std::vector<Portion> slices;
    slices.reserve(state.slices.size());
    for (const auto& [name, slice] : state.slices)
        slices.push_back({name, slice.cpus, slice.mems, slice.memory_max});
    return slices;
}

std::vector<NodePages> pools_in(const State& state) {
    std::vector<NodePages> pools;
    pools.reserve(state.pools.size());
    for (const auto& [pool, pages] : state.pools) pools.push_back({pool.node, pool.page_size, pages});
    return pools;
}

State files_for(const Plan& plan, const Layout& layout, const BootProgram& program) {
    State state;
    for (auto& [path, text] : files_of(plan, layout, program.path)) state.files[path] = {std::move(text)};
    if (program.copy) state.files[program.path] = program.copy;
    return state;
}

// Three phases, so that a reboot finishes a killed apply, and does not apply a half-undone layout again.
Changes in_boot_order(Changes rest) {
    const auto take = [&](const std::string& path, bool is_written, Changes& phase) {
        const auto found = std::ranges::find_if(rest, [&](const Change& change) {
            const auto* file = std::get_if<FileChange>(&change);
            return file != nullptr && file->path == path && file->after.has_value() == is_written;
        });
        if (found == rest.end()) return;
        phase.push_back(std::move(*found));
        rest.erase(found);
    };
    // Each of these needs those before it, and all need the program.
    const std::vector<std::string> chain{applied_layout_file, boot_unit, late_unit,
                                         drop_in_of("multi-user.target")};
    Changes for_boot;
    take(boot_program_copy, true, for_boot);
    for (const auto& path : chain) take(path, true, for_boot);
    std::for_each(chain.rbegin(), chain.rend(), [&](const auto& path) { take(path, false, for_boot); });
    Changes unused_program;
    take(boot_program_copy, false, unused_program);

    Changes ordered;
    for (auto* phase : {&for_boot, &rest, &unused_program})
        std::ranges::move(*phase, std::back_inserter(ordered));
    return in_order(std::move(ordered));
}

bool concerns_systemd(const Change& change) {
    if (const auto* file = std::get_if<FileChange>(&change)) return file->path.starts_with(unit_folder);
    return is_a<CpusetChange<CpuSet>>(change) || is_a<CpusetChange<NodeSet>>(change) ||
           is_a<LimitChange>(change);
}

// Any reload may change a cpuset. The pins are read last of all, since threads come and go.
Work keeping_pins(const Intent& intent, const Machine& machine) {
    Work work = intent.work;
    if (std::ranges::none_of(work.changes, is_a<Reload>)) return work;
    work.during.pins = read_pins(machine, work.before, intent.demands);
    if (intent.plan) work.after.pins = work.during.pins;
    work.changes.emplace_back(PinRestore{work.during.pins});
    work.changes = in_order(std::move(work.changes));
    return work;
}

// tuned may have changed a mask or an interrupt since the first boot unit ran. The journal forgets the older
// value, so that an undo gives back tuned's.
Journal without_overwritten(Journal journal, const State& ours, const State& now) {
    const auto forget = [](auto& earlier, const auto& wanted, const auto& actual) {
        std::erase_if(earlier, [&](const auto& entry) {
            return wanted.contains(entry.first) && actual.contains(entry.first) &&
                   wanted.at(entry.first) != actual.at(entry.first);
        });
    };
    if (journal.unfinished) return journal;
    forget(journal.earlier.masks, ours.masks, now.masks);
    forget(journal.earlier.interrupts, ours.interrupts, now.interrupts);
    return journal;
}

bool concerns_balancer(const Change& change) {
    const auto* file = std::get_if<FileChange>(&change);
    return file != nullptr &&
           (file->path == irqbalance_file || file->path == drop_in_of("irqbalance.service"));
}

void name_moves(Changes& changes, const std::optional<Applied>& before, const Applied& after) {
    std::map<std::string, std::string> effects;
    for (const auto& [applied, verb] : {std::pair{before.value_or(Applied{}), "loses"}, {after, "takes"}}) {
        for (const auto& slice : applied.slices) {
            for (const auto& service : slice.services)
                effects[drop_in_of(service)] =
                    fmt::format("{} {} {} at its next start", slice.name, verb, service);
        }
    }
    for (auto& change : changes) {
        if (auto* file = std::get_if<FileChange>(&change)) file->effect = effects[file->path];
    }
}

// The new limit takes hold only at a restart or a boot, when nobody may be watching.
void warn_of_services_too_large(const FileSource& source, Plan& plan) {
    std::map<std::string, Bytes> arriving;
    source.settle([&] {
        arriving.clear();
        const CgroupTree tree = read_cgroup_tree(source);
        for (const auto& service : services_that_wait(plan.after))
            arriving[service.home] +=
                Controller(source, tree.memory, service.cgroup).unreclaimable().value_or(Bytes{});
    });
    for (const auto& [slice, size] : arriving) {
        const Group* group = plan.after.around.top_group(slice);
        if (group == nullptr || !group->own_memory_limit || size == Bytes{}) continue;
        const Bytes left = *group->own_memory_limit - group->unreclaimable.value_or(Bytes{});
        if (size <= left) continue;
        plan.warnings.push_back(
            fmt::format("The services that move to {} hold {}, but its limit leaves them {}. After their "
                        "next start the kernel would kill one, so raise its 'memory' first.",
                        slice, human_beside(size, left), human_beside(left, size)));
    }
}

}  // namespace

Facts read_partition_facts(const FileSource& source, const Policy& policy) {
    bool has_cgroups = false;
    source.settle([&] { has_cgroups = !read_cgroup_tree(source).all().empty(); });
    Facts facts =
        read_host_and_surroundings(source, std::string(has_cgroups ? default_vm_slice : "/"), policy);
    facts.host.slice.name = default_vm_slice;
    facts.host.slice.path = CgroupPath::from_name(default_vm_slice, {});
    use_offer(facts.policy);
    facts.capacity = reconcile(facts.host, facts.policy);
    return facts;
}

BootProgram BootProgram::running() {
    const std::string self = std::filesystem::read_symlink("/proc/self/exe");
    if (self == "/usr/bin/slicectl" || self == "/usr/local/bin/slicectl") return {self};
    return {boot_program_copy, Content{read_named_file("/proc/self/exe", 512 * mebibyte).text, 0755}};
}

Division::Division(const Machine& machine, DivisionOptions options)
    : machine_(machine),
      options_(std::move(options)),
      facts_(read_partition_facts(machine.source(), options_.policy)),
      hardware_(read_hardware(machine.source(), facts_.host.topology)) {
    try {
        stored_ = read_layout_journal(machine);
    } catch (const LaterJournal&) {
        throw;
    } catch (const Error& error) {
        journal_trouble_ = error.what();
    }
    // A boot ignores the defined domains. A refusal would leave all of them without their pools, and a domain
    // that was pinned since the apply must not move a slice.
    if (options_.booting) facts_.around.definitions = {};
    journal_ = stored_;
    const auto& applied = facts_.host.applied;
    if (!machine.source().can_change() && applied && applied->find("system.slice") != nullptr)
        recorded_ = files_for({.target = *applied}, {}, {options_.program.path});
    for (const auto& entry : recorded_.files) journal_.adopt(entry.first);
    journal_ = with_all_of_ours(std::move(journal_), machine, facts_.host.topology.memory);
}

Plan Division::plan_for(const Layout& layout) const {
    return make_plan(layout, facts_, hardware_,
                     {.booting = options_.booting,
                      .unfinished = journal_.unfinished,
                      .overcommit = options_.overcommit,
                      .released = slices_in(journal_.earlier),
                      .earlier_pools = pools_in(journal_.earlier)});
}

// A recording has the record of the plan that is in force, but neither the files that `apply` wrote with it
// nor the journal. So there the record stands in for them.
State Division::present_state(const State& ours) const {
    State now = read_state(machine_, completed(ours, journal_.earlier));
    const std::string record(Applied::file);
    if (!recorded_.files.contains(record) || !ours.files.contains(record)) return now;
    const bool same_plan = recorded_.files.at(record) == ours.files.at(record);
    for (const auto& [path, content] : (same_plan ? ours : recorded_).files) {
        // A recording does show whether a slice's drop-in is there.
        if (now.files[path] || !folder_of(path).ends_with(".slice.d")) now.files[path] = content;
    }
    // Only the journal knows which interrupts the kernel has refused to move, and a recording does not say
    // which ones belong to a device that a slice is near.
    const Portion* vms = facts_.host.applied->find(default_vm_slice);
    for (const auto& interrupt : facts_.around.interrupts) {
        if (interrupt.belongs_there() ||
            (same_plan && vms != nullptr && (interrupt.cpus & vms->cpus).empty()))
            now.interrupts.erase(interrupt.number);
    }
    return now;
}

Work Division::work_for(const State& ours, bool has_drifted) const {
    const Topology& topology = facts_.host.topology;
    NodeSet nodes;
    for (const auto& node : topology.nodes) {
        if (node.memory > Bytes{}) nodes.insert(node.id);
    }
    const State now = present_state(ours);
    Work work =
        work_towards(ours, now, options_.booting ? without_overwritten(journal_, ours, now) : journal_,
                     layout_journal_place(), topology.online, nodes);
    work.before = stored_;
    // No slice is started just to put it back, and none is stopped while anything runs in it.
    std::erase_if(work.changes, [&](const Change& change) {
        const auto* run = std::get_if<RunChange>(&change);
        return run != nullptr &&
               (run->after ? !ours.slices.contains(run->slice) : !is_empty_slice(machine_, run->slice));
    });

    if ((journal_.unfinished && journal_.earlier.files.contains(irqbalance_file)) ||
        std::ranges::any_of(work.changes, concerns_balancer))
        work.changes.emplace_back(BalancerRestart{});
    if (has_drifted || journal_.unfinished || std::ranges::any_of(work.changes, concerns_systemd))
        work.changes.emplace_back(Reload{.for_slices = true});
    work.changes = in_boot_order(std::move(work.changes));
    return work;
}

Intent Division::to_apply(const Layout& layout) const {
    Plan plan = plan_for(layout);
    warn_of_services_too_large(machine_.source(), plan);
    const State steering = steering_for(plan, facts_, machine_, journal_);
    State ours = completed(steering, files_for(plan, layout, options_.program));
    for (const auto& slice : plan.target.slices)
        ours.slices[slice.name] = {true, slice.cpus, slice.mems, slice.memory_max};
    for (const auto& pool : plan.pools) ours.pools[{pool.node, pool.page_size}] = pool.pages;

    Work work = work_for(ours, !drift_of_slices(plan.target, facts_.host.topology, facts_.around).empty());
    work.on_failure = OnFailure::restore;
    for (const auto& helper : facts_.around.stray_helpers) {
        work.changes.emplace_back(
            HelperChange{helper.id, fmt::format("{} ({}) of {}", helper.name, helper.id, helper.vm),
                         helper.cgroup, helper.home});
    }
    work.changes = in_order(std::move(work.changes));
    name_moves(work.changes, facts_.host.applied, plan.target);
    for (const auto& folder : {folder_of(std::string(Applied::folder)), std::string(Applied::folder)}) {
        if ((machine_.mode(folder).value_or(S_IXOTH) & S_IXOTH) != 0) continue;
        plan.warnings.push_back(fmt::format(
            "Other users cannot enter {0}, so OpenNebula's probe cannot read the plan. Run: chmod o+x {0}",
            folder));
    }
    if (!journal_trouble_.empty()) {
        plan.warnings.push_back(
            journal_trouble_ +
            ". apply starts a new journal, so an undo will give the slices only what their own units say.");
    }
    std::ranges::move(pools_broken_by_layout(machine_.source(), facts_, plan.after),
                      std::back_inserter(plan.warnings));
    auto refusals = plan.refusals;
    return {std::move(plan), std::move(work), std::move(refusals), facts_.around.services.demands};
}

Intent Division::to_undo() const {
    if (!journal_trouble_.empty()) {
        return {
            .refusals = {journal_trouble_ +
                         "; once you remove that file, an undo gives the slices what their own units say"}};
    }
    Work work = work_for({}, false);
    work.on_failure = OnFailure::go_on;
    const Facts after = host_under(facts_, slices_in(journal_.earlier), pools_in(journal_.earlier), {});
    return {
        {}, std::move(work), refusals_of(facts_, after, options_.overcommit), facts_.around.services.demands};
}

std::string Division::proposal() const {
    const auto texts = proposed_layouts(facts_);
    std::vector<std::string> fitting;
    for (const auto& text : texts) {
        try {
            if (plan_for(parse_layout({"", text})).refusals.empty()) return text;
            fitting.push_back(text);
        } catch (const Error&) {
            continue;
        }
    }
    return (fitting.empty() ? texts : fitting).front();
}

WorkOutcome enact(const Intent& intent, Machine& machine) {
    if (!intent.refusals.empty())
        return {.ending = WorkOutcome::Ending::as_it_was, .errors = intent.refusals};
    const Work work = keeping_pins(intent, machine);
    if (!intent.plan) return execute(work, machine);
    return execute(work, machine, [&] {
        std::vector<std::string> faults;
        const bool followed = machine.wait_until([&] {
            const Facts facts = read_partition_facts(machine.source(), {});
            faults = drift_of_slices(intent.plan->target, facts.host.topology, facts.around);
            return faults.empty();
        });
        if (followed) return;
        throw Error(
            fmt::format("the kernel did not follow: {}; 'systemctl cat' on that slice shows whether another "
                        "drop-in overrules the layout",
                        first_few(faults, "; ")));
    });
}

// An image gets no journal: `apply` takes such files for its own by their names.
void write_units(const Plan& plan, const Layout& layout, Machine& image) {
    Journal earlier;
    adopt_layout_files(earlier, image);
    const State wanted = completed(with_folders(files_for(plan, layout, {})), earlier.earlier);
    for (const auto& change : changes_between(read_state(image, wanted), wanted)) carry_out(change, image);
}

}  // namespace sliceprobe

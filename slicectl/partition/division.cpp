#include "slicectl/partition/division.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <filesystem>

#include "model/findings/phrases.hpp"
#include "model/findings/residents.hpp"
#include "model/host/drift.hpp"
#include "model/partition/host_under.hpp"
#include "model/partition/proposal.hpp"
#include "output/units.hpp"
#include "parsers/cgroup/controllers.hpp"
#include "parsers/kernel/hardware.hpp"
#include "parsers/partition/layout.hpp"
#include "slicectl/change/carry_out.hpp"
#include "slicectl/change/kernel_files.hpp"
#include "slicectl/change/pins.hpp"
#include "slicectl/exec/pool_check.hpp"
#include "slicectl/partition/facts.hpp"
#include "slicectl/partition/layout_journal.hpp"
#include "slicectl/partition/recorded.hpp"
#include "slicectl/partition/steering.hpp"

namespace sliceprobe {
namespace {

std::vector<Share> shares_in(const State& state) {
    std::vector<Share> shares;
    shares.reserve(state.slices.size());
    for (const auto& [name, slice] : state.slices)
        shares.push_back({name, slice.cpus, slice.mems, slice.memory_max});
    return shares;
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

// Write what the boot needs before the rest, so that a reboot finishes a killed apply. Undo removes the
// boot units first, so that a reboot does not apply the layout again.
void order_for_boot(Changes& changes) {
    const std::vector<std::string> needed{boot_program_copy, applied_layout_file, boot_unit, late_unit,
                                          drop_in_of("multi-user.target")};
    std::ranges::stable_sort(changes, {}, [&](const Change& change) -> std::ptrdiff_t {
        const auto* file = std::get_if<FileChange>(&change);
        if (file == nullptr) return 0;
        const auto at = std::ranges::find(needed, file->path);
        if (at == needed.end()) return 0;
        if (file->after) return at - needed.end();
        return at == needed.begin() ? 1 : needed.begin() - at;
    });
    changes = in_order(std::move(changes));
}

bool concerns_systemd(const Change& change) {
    const auto* file = std::get_if<FileChange>(&change);
    return file != nullptr ? file->path.starts_with(unit_folder)
                           : std::holds_alternative<CpusetChange<CpuSet>>(change) ||
                                 std::holds_alternative<CpusetChange<NodeSet>>(change) ||
                                 std::holds_alternative<LimitChange>(change);
}

bool has_reload(const Changes& changes) {
    return std::ranges::any_of(changes, [](const Change& c) { return std::holds_alternative<Reload>(c); });
}

void add_reload(Changes& changes) {
    if (has_reload(changes)) return;
    changes.emplace_back(Reload{.for_slices = true});
    changes = in_order(std::move(changes));
}

// Any reload may change a cpuset. The pins are read last of all, since threads come and go.
Work keeping_pins(const Intent& intent, const Machine& machine) {
    Work work = intent.work;
    if (!has_reload(work.changes)) return work;
    work.during.pins = read_pins(machine, work.before, intent.demands);
    if (intent.plan) work.after.pins = work.during.pins;
    work.changes.emplace_back(PinRestore{work.during.pins});
    work.changes = in_order(std::move(work.changes));
    return work;
}

// What tuned has set since the boot unit ran is what an undo has to give back.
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
    const auto homes = [](const Applied& applied) {
        std::map<std::string, std::pair<std::string, std::string>> by_path;
        for (const auto& share : applied.slices) {
            for (const auto& service : share.services) by_path[drop_in_of(service)] = {share.name, service};
        }
        return by_path;
    };
    const auto had = homes(before.value_or(Applied{}));
    const auto has = homes(after);
    for (auto& change : changes) {
        auto* file = std::get_if<FileChange>(&change);
        if (file == nullptr) continue;
        const bool takes = has.contains(file->path);
        if (!takes && !had.contains(file->path)) continue;
        const auto& [slice, service] = (takes ? has : had).at(file->path);
        file->effect = fmt::format("{} {} {} at its next start", slice, takes ? "takes" : "loses", service);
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
                        "next start the kernel "
                        "would kill one, so raise its 'memory' first.",
                        slice, human_beside(size, left), human_beside(left, size)));
    }
}

}  // namespace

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
    // A refusal at boot would leave every domain without its pools, and a new pin must not move a slice.
    if (options_.booting) facts_.around.definitions = {};
    journal_ = stored_;
    if (!machine.source().can_change()) recorded_ = files_of_record(facts_, options_.program.path);
    for (const auto& entry : recorded_.files) journal_.adopt(entry.first);
    journal_ = with_all_of_ours(std::move(journal_), machine, facts_.host.topology.memory);
}

Plan Division::plan_for(const Layout& layout) const {
    return make_plan(layout, facts_, hardware_,
                     {.booting = options_.booting,
                      .unfinished = journal_.unfinished,
                      .overcommit = options_.overcommit,
                      .released = shares_in(journal_.earlier),
                      .earlier_pools = pools_in(journal_.earlier)});
}

Work Division::work_for(const State& ours) const {
    const Topology& topology = facts_.host.topology;
    NodeSet nodes;
    for (const auto& node : topology.nodes) {
        if (node.memory > Bytes{}) nodes.insert(node.id);
    }
    const State now = with_what_the_record_implies(read_state(machine_, completed(ours, journal_.earlier)),
                                                   recorded_, ours, facts_);
    Work work =
        work_towards(ours, now, options_.booting ? without_overwritten(journal_, ours, now) : journal_,
                     layout_journal_place(), topology.online, nodes);
    work.before = stored_;
    std::erase_if(work.changes, [&](const Change& change) {
        const auto* run = std::get_if<RunChange>(&change);
        return run != nullptr &&
               (run->after ? !ours.slices.contains(run->slice) : !is_empty_slice(machine_, run->slice));
    });

    if ((journal_.unfinished && journal_.earlier.files.contains(irqbalance_file)) ||
        std::ranges::any_of(work.changes, concerns_balancer))
        work.changes.emplace_back(BalancerRestart{});
    if (journal_.unfinished || std::ranges::any_of(work.changes, concerns_systemd)) add_reload(work.changes);
    order_for_boot(work.changes);
    return work;
}

Intent Division::to_apply(const Layout& layout) const {
    Plan plan = plan_for(layout);
    warn_of_services_too_large(machine_.source(), plan);
    const State steering = steering_for(plan, facts_, machine_, journal_);
    State ours = completed(steering, files_for(plan, layout, options_.program));
    for (const auto& share : plan.target.slices)
        ours.slices[share.name] = {true, share.cpus, share.mems, share.memory_max};
    for (const auto& pool : plan.pools) ours.pools[{pool.node, pool.page_size}] = pool.pages;

    Work work = work_for(ours);
    work.on_failure = OnFailure::restore;
    for (const auto& helper : facts_.around.stray_helpers) {
        work.changes.emplace_back(
            HelperChange{helper.id, fmt::format("{} ({}) of {}", helper.name, helper.id, helper.vm),
                         helper.cgroup, helper.home});
    }
    work.changes = in_order(std::move(work.changes));
    if (!drift_of_slices(plan.target, facts_.host.topology, facts_.around).empty()) add_reload(work.changes);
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
    Work work = work_for({});
    work.on_failure = OnFailure::go_on;
    const Facts after = host_under(facts_, shares_in(journal_.earlier), pools_in(journal_.earlier), {});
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

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "model/capacity/taking.hpp"
#include "model/facts/domains.hpp"
#include "model/facts/harm.hpp"
#include "model/facts/ties.hpp"
#include "model/findings/check.hpp"
#include "model/partition/plan.hpp"
#include "model/phrases.hpp"

namespace sliceprobe {
namespace {

void warn_of_outsider(const Group& outsider, Plan& plan) {
    std::vector<std::string> kept;
    if (const CpuSet cpus = outsider.own_cpus - plan.vms().cpus; !cpus.empty())
        kept.push_back("CPU " + cpus.ranges());
    if (plan.target.memory_shares.contains(outsider.top_name()))
        kept.push_back(human(plan.target.memory_shares.at(outsider.top_name())));
    std::string text = outsider.top_name() + " is not in the layout.";
    if (!kept.empty()) text += fmt::format(" It keeps {} from the VMs.", fmt::join(kept, " and "));
    if (outsider.own_cpus.empty()) text += " It has no CPUs of its own, so it may run on theirs.";
    plan.warnings.push_back(text);
}

void warn_of_isolation(const CpuSet& isolated, Plan& plan) {
    for (const auto& portion : plan.target.slices) {
        const CpuSet cpus = portion.cpus & isolated;
        const bool shares_system = &portion != &plan.system() && portion.cpus == plan.system().cpus;
        if (cpus.empty() || portion.cpus.size() == 1 || shares_system) continue;
        plan.warnings.push_back(
            fmt::format("CPU {} of {} is in isolcpus=, so {} that are not pinned are not balanced onto it.",
                        cpus.ranges(), portion.name, &portion == &plan.vms() ? "VMs" : "threads"));
    }
}

// A service moves only at its next start, and its old slice loses the CPUs at once.
void warn_of_threads_that_wait(const Facts& facts, Plan& plan) {
    std::set<std::string> units;
    for (const auto& tie : ties_of(facts)) {
        const Portion* left = plan.target.find(tie.slice_under(facts.host.applied));
        if (left == nullptr || left->name == tie.slice_under(plan.target) || tie.lacks_in(left->cpus).empty())
            continue;
        if (!units.insert(tie.unit).second) continue;
        plan.warnings.push_back(
            fmt::format("Restart {} straight after apply. Until then its threads crowd onto CPU {}.",
                        tie.unit, left->cpus.ranges()));
    }
}

void warn_of_absent_service(const std::string& entry, const Services& services, Plan& plan) {
    const auto instance = entry.find('@');
    const auto is_covered = [&](const std::string& unit) {
        return covers_unit(entry, unit) ||
               (instance != std::string::npos && unit == entry.substr(0, instance) + "@.service");
    };
    if (entry.ends_with(".scope") || std::ranges::any_of(services.units, is_covered)) return;
    if (!services.lists_all) {
        plan.warnings.push_back(fmt::format("A recording does not show whether any unit matches {}.", entry));
        return;
    }
    const std::string prefix = entry.substr(0, entry.find_first_of("-@.")) + '-';
    std::vector<std::string> alike;
    std::ranges::copy_if(services.units, std::back_inserter(alike), [&](const std::string& unit) {
        return unit.starts_with(prefix) && unit.ends_with(".service");
    });
    plan.warnings.push_back(fmt::format("No unit on this host matches {}, so nothing moves.{}", entry,
                                        alike.empty() ? ""
                                                      : fmt::format(" It has {}, which '{}*' would match.",
                                                                    first_few(alike, ", ", 3), prefix)));
}

void warn_of_services(const Services& services, Plan& plan) {
    bool moves_containers = false;
    for (const auto& portion : plan.target.slices) {
        for (const auto& entry : portion.services) {
            warn_of_absent_service(entry, services, plan);
            moves_containers = moves_containers || entry == "libpod-*.scope";
        }
    }
    if (services.containers_among_vms != 0 && !moves_containers) {
        plan.warnings.emplace_back(
            "podman runs containers in machine.slice, on the VMs' CPUs and memory. To move them, "
            "list libpod-*.scope under another slice's services.");
    }
    if (!services.troubles.empty()) {
        plan.warnings.push_back(fmt::format(
            "A service may need CPUs that this plan takes, since these were not read: {}. Run it as root.",
            first_few(services.troubles, "; ", 2)));
    }
}

}  // namespace

std::vector<std::string> refusals_of(const Facts& before, const Facts& after, bool overcommit) {
    std::vector<std::string> refusals;
    for (const auto& [kind, what] : harm(before, after)) {
        if (kind == Harm::Kind::takes) refusals.push_back(what);
        if (kind == Harm::Kind::promised && !overcommit) refusals.push_back(what + "; move a VM first");
    }
    return refusals;
}

void preview(const Facts& facts, const std::vector<Portion>& leaving, bool overcommit, Plan& plan) {
    std::vector<Portion> slices = plan.target.slices;
    slices.insert(slices.end(), leaving.begin(), leaving.end());
    plan.after = host_under(facts, slices, plan.pools, plan.target);
    plan.refusals = refusals_of(facts, plan.after, overcommit);

    for (const auto& outsider : plan.outsiders) {
        const bool has_nothing = outsider.own_cpus.empty() && use_taken_by(outsider) == Bytes{};
        if (!has_nothing || std::ranges::count(leaving, outsider.top_name(), &Portion::name) == 0)
            warn_of_outsider(outsider, plan);
    }
    warn_of_isolation(facts.around.isolated, plan);
    warn_of_threads_that_wait(facts, plan);
    std::ranges::move(narrowed_by(facts, plan.after), std::back_inserter(plan.warnings));
    std::ranges::move(pins_trimmed_by(facts, plan.after), std::back_inserter(plan.warnings));
    if (const auto& troubles = facts.around.definitions.troubles; !troubles.empty()) {
        plan.warnings.push_back(
            fmt::format("A domain may need CPUs or memory that this plan takes, since these were not read: "
                        "{}. Only root may read them.",
                        first_few(troubles, "; ", 2)));
    }
    warn_of_services(facts.around.services, plan);
    for (const auto& finding : findings_of(plan.after)) {
        if (finding.counts())
            plan.warnings.push_back(
                fmt::format("'probe check' will warn of {}: {}.", finding.name, finding.evidence));
    }
}

}  // namespace sliceprobe

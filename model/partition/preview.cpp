#include <fmt/format.h>
#include <fmt/ranges.h>

#include "model/findings/check.hpp"
#include "model/findings/harm.hpp"
#include "model/partition/host_under.hpp"
#include "model/partition/plan.hpp"

namespace sliceprobe {
namespace {

void warn_of_outsider(const Outsider& outsider, Plan& plan) {
    std::vector<std::string> kept;
    if (const CpuSet cpus = outsider.cpus - plan.vms().cpus; !cpus.empty())
        kept.push_back("CPU " + cpus.ranges());
    if (plan.target.memory_shares.contains(outsider.name))
        kept.push_back(human(plan.target.memory_shares.at(outsider.name)));
    std::string text = outsider.name + " is not in the layout.";
    if (!kept.empty()) text += fmt::format(" It keeps {} from the VMs.", fmt::join(kept, " and "));
    if (outsider.cpus.empty()) text += " It has no CPUs of its own, so it may run on theirs.";
    plan.warnings.push_back(text);
}

void warn_of_isolation(const CpuSet& isolated, Plan& plan) {
    for (const auto& share : plan.target.slices) {
        const CpuSet cpus = share.cpus & isolated;
        const bool shares_system = &share != &plan.system() && share.cpus == plan.system().cpus;
        if (cpus.empty() || share.cpus.size() == 1 || shares_system) continue;
        plan.warnings.push_back(
            fmt::format("CPU {} of {} is in isolcpus=, so {} that are not pinned are not balanced onto it.",
                        cpus.ranges(), share.name, &share == &plan.vms() ? "VMs" : "threads"));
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

void preview(const Facts& facts, const std::vector<Share>& leaving, bool overcommit, Plan& plan) {
    std::vector<Share> slices = plan.target.slices;
    slices.insert(slices.end(), leaving.begin(), leaving.end());
    plan.after = host_under(facts, slices, plan.pools, plan.target);
    plan.refusals = refusals_of(facts, plan.after, overcommit);

    for (const auto& outsider : plan.outsiders) {
        const bool has_nothing = outsider.cpus.empty() && with_margin(outsider.unreclaimable) == Bytes{};
        if (!has_nothing || std::ranges::count(leaving, outsider.name, &Share::name) == 0)
            warn_of_outsider(outsider, plan);
    }
    warn_of_isolation(facts.around.isolated, plan);
    for (const auto& finding : findings_of(plan.after)) {
        if (finding.counts())
            plan.warnings.push_back(
                fmt::format("'probe check' will warn of {}: {}.", finding.name, finding.evidence));
    }
}

}  // namespace sliceprobe

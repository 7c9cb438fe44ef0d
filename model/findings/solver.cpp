#include "model/findings/solver.hpp"

#include <set>
#include <tuple>

#include "model/findings/harm.hpp"
#include "model/findings/rehearsal.hpp"
#include "model/findings/table.hpp"
#include "model/host/drift.hpp"

namespace sliceprobe {
namespace {

using FindingKey = std::tuple<std::string_view, std::string, Severity>;

FindingKey key_of(const Finding& finding) {
    return {finding.name, finding.subject, finding.severity};
}

std::set<FindingKey> keys_of(const Findings& findings) {
    std::set<FindingKey> keys;
    for (const auto& finding : findings) keys.insert(key_of(finding));
    return keys;
}

std::vector<Proposal> proposals_for(const Finding& finding, const Facts& facts) {
    Proposer* propose = rule_of(finding).propose;
    return propose == nullptr ? std::vector<Proposal>{} : propose(finding, facts);
}

class Solver {
public:
    Solver(Facts facts, Findings (*rules)(const Facts&)) : facts_(std::move(facts)), rules_(rules) {
        // oned follows the report, so only what it has promised to VMs matters here.
        open_ = findings_in(facts_);
    }

    // One remedy can open the way for another, so it goes round until none is added.
    void solve() {
        for (std::size_t next = 0; next < open_.size() && trials_ < most_trials;) {
            const Finding finding = open_[next];
            const auto proposals = proposals_for(finding, facts_);
            next = std::ranges::any_of(proposals, [&](const Proposal& p) { return accept(finding, p); })
                       ? 0
                       : next + 1;
        }
    }

    Remedy remedy_for(const Finding& finding) const {
        const auto entry = cleared_by_.find(key_of(finding));
        if (entry == cleared_by_.end()) return {};
        Proposal last = entry->second;
        for (auto& adjustment : last)
            adjustment =
                *std::ranges::find(steps_.rbegin(), steps_.rend(), adjustment.knob, &Adjustment::knob);
        return Remedy(std::move(last));
    }

private:
    static constexpr std::size_t most_trials = 200;

    Findings findings_in(Facts facts) const {
        facts.oned.reset();
        Findings found = rules_(facts);
        std::ranges::stable_partition(found, [](const Finding& f) { return rule_of(f).is(mend_first); });
        return found;
    }

    bool accept(const Finding& finding, const Proposal& proposal) {
        ++trials_;
        std::optional<Facts> after = facts_;
        for (const auto& adjustment : proposal)
            after = after ? rehearse(std::move(*after), adjustment) : std::nullopt;
        if (!after || !harm(facts_, *after).empty()) return false;
        Findings left = findings_in(*after);
        const auto had = keys_of(open_);
        const auto has = keys_of(left);
        if (has.contains(key_of(finding)) || !std::ranges::includes(had, has)) return false;
        for (const auto& each : open_) {
            if (!has.contains(key_of(each)) && !rule_of(each).is(own_cause))
                cleared_by_[key_of(each)] = proposal;
        }
        steps_.insert(steps_.end(), proposal.begin(), proposal.end());
        facts_ = std::move(*after);
        open_ = std::move(left);
        return true;
    }

    Facts facts_;
    Findings (*rules_)(const Facts&);
    Findings open_;
    Proposal steps_;
    std::map<FindingKey, Proposal> cleared_by_;
    std::size_t trials_ = 0;
};

// A setting that is changed by hand would be undone at the next boot.
void point_to_layout(Findings& findings, const Facts& facts) {
    const bool drifted = !facts.around.lineage.empty() &&
                         !drift_of(*facts.host.applied, facts.host.topology, facts.around).empty();
    for (auto& finding : findings) {
        if (!rule_of(finding).is(by_layout) && proposals_for(finding, facts).empty()) continue;
        finding.remedy = drifted ? "slicectl apply" : "slicectl apply  # once you have changed the layout";
        finding.choices.clear();
    }
}

}  // namespace

void add_remedies(Findings& findings, const Facts& facts, Findings (*rules)(const Facts&)) {
    if (facts.host.applied) return point_to_layout(findings, facts);
    if (std::ranges::any_of(findings, [](const Finding& f) { return rule_of(f).is(stops_remedies); })) return;
    Solver solver(facts, rules);
    solver.solve();
    for (auto& finding : findings) {
        if (finding.remedy.empty()) finding.remedy = solver.remedy_for(finding);
        if (!finding.remedy.empty()) finding.choices.clear();
    }
}

}  // namespace sliceprobe

#include <set>
#include <tuple>

#include "base/id_list.hpp"
#include "model/facts/harm.hpp"
#include "model/findings/check.hpp"
#include "model/findings/table.hpp"
#include "model/host/drift.hpp"

namespace sliceprobe {
namespace {

// Each cure is tried on a copy of the whole host, so a host with hundreds of faults gets only its first ones.
constexpr std::size_t most_cures_tried = 50;

// set-property writes 50-PROPERTY.conf, and a drop-in with a later name wins at the next reload.
template <class T>
bool would_last(const Knob& knob, const std::optional<Sourced<T>>& configured) {
    if (!configured) return true;
    const std::string file = configured->file.substr(configured->file.rfind('/') + 1);
    return !knob.unit.empty() && (!file.ends_with(".conf") || file <= "50-" + knob.property + ".conf");
}

// Each of these changes the facts as the adjustment would change the host. They return false where it would
// not take effect, would not last, or would change other cgroups too.

bool adjust_cpus(Facts& facts, Group& group, const CpuSet& cpus) {
    const CpuSet before = std::exchange(group.cpus, cpus);
    group.own_cpus = cpus;
    const auto would_lose = [&](const Group& other) {
        return group.path.holds(other.path) && !(other.cpus - cpus).empty();
    };
    if (group.is_partition() || std::ranges::any_of(facts.around.others, would_lose)) return false;
    if (group.path == facts.host.slice.path) {
        facts.host.slice.cpus = {cpus, ""};
        for (auto& vm : facts.around.vms) {
            for (auto& affinity : vm.affinities) {
                if (group.path.holds(vm.cgroup) && affinity.cpus == before && affinity.asked.size() != 1)
                    affinity = {cpus};
            }
        }
    }
    // A parent may withhold what is added.
    return ((cpus - before).empty() || group.path.depth() == 1) &&
           would_last(group.cpus_knob, group.configured.cpus);
}

bool adjust_limit(Facts& facts, Group& group, Bytes limit) {
    group.own_memory_limit = limit;
    auto& lowest = facts.host.slice.memory_max;
    lowest.reset();
    for (const auto& level : facts.around.lineage) {
        if (level.own_memory_limit && (!lowest || *level.own_memory_limit < lowest->value))
            lowest = {*level.own_memory_limit, "", level.memory_knob};
    }
    return limit > Bytes{} && would_last(group.memory_knob, group.configured.memory_max);
}

bool adjust_slice(Facts& facts, const Adjustment& adjustment) {
    const auto& [knob, value] = adjustment;
    Slice& slice = facts.host.slice;
    Group& own = facts.around.lineage.back();
    if (knob == slice.mems_knob) {
        own.own_mems = typed_list<NodeSet>(value, {});
        slice.mems = {own.own_mems, ""};
        slice.lists_mems = true;
        return ((own.own_mems - facts.capacity.mems).empty() || slice.path.depth() == 1) &&
               would_last(knob, own.configured.mems);
    }
    // A soft limit or a quota that is set above the slice holds others too.
    if (slice.memory_high && knob == slice.memory_high->knob) {
        return own.own_memory_high == std::exchange(slice.memory_high, std::nullopt)->value &&
               would_last(knob, own.configured.memory_high);
    }
    return slice.quota && knob == slice.quota->knob &&
           own.own_quota == std::exchange(slice.quota, std::nullopt)->value &&
           would_last(knob, own.configured.quota);
}

bool adjust(Facts& facts, const Adjustment& adjustment) {
    const auto& [knob, value] = adjustment;
    const bool empties = value.empty() && knob.property != "CPUQuota";
    if (empties || adjustment.command().empty() || facts.around.lineage.empty()) return false;
    for (auto* groups : {&facts.around.lineage, &facts.around.neighbours, &facts.around.others}) {
        for (auto& group : *groups) {
            if (group.partition && knob.file == group.partition->file) {
                group.partition.reset();
                return true;
            }
            if (knob.is(group.cpus_knob)) return adjust_cpus(facts, group, typed_list<CpuSet>(value, {}));
            if (knob.is(group.memory_knob)) return adjust_limit(facts, group, Bytes{std::stoull(value)});
        }
    }
    return adjust_slice(facts, adjustment);
}

using FindingKey = std::tuple<std::string_view, std::string, Severity>;

FindingKey key_of(const Finding& finding) {
    return {finding.name, finding.subject, finding.severity};
}

// oned follows the report, so its books are left out. So are systemd's files, which a remedy changes too.
std::set<FindingKey> open_findings(Facts& facts) {
    auto oned = std::exchange(facts.oned, std::nullopt);
    std::set<FindingKey> keys;
    for (const auto& finding : findings_of(facts)) {
        if (finding.name != "setting-not-in-force") keys.insert(key_of(finding));
    }
    facts.oned = std::move(oned);
    return keys;
}

Cure cure_for(const Finding& finding, const Facts& facts) {
    return rule_of(finding).cure == nullptr ? Cure{} : rule_of(finding).cure(finding, facts);
}

// Takes the findings in order, and tries each one's cure on the host as the cures before it have left it. A
// cure is kept if it clears its finding, raises no new one, and harms no VM or slice.
std::map<FindingKey, Cure> safe_cures(Findings findings, const Facts& host) {
    std::erase_if(findings, [](const Finding& finding) { return rule_of(finding).cure == nullptr; });
    std::ranges::stable_partition(findings, [](const Finding& each) { return rule_of(each).is(mend_first); });
    findings.resize(std::min(findings.size(), most_cures_tried));
    std::map<FindingKey, Cure> cures;
    if (findings.empty()) return cures;
    Facts facts = host;
    auto open = open_findings(facts);
    for (const auto& finding : findings) {
        const Cure cure = open.contains(key_of(finding)) ? cure_for(finding, facts) : Cure{};
        if (cure.empty()) continue;
        Facts after = facts;
        if (!std::ranges::all_of(cure, [&](const auto& step) { return adjust(after, step); })) continue;
        after.capacity = reconcile(after.host, after.policy);
        auto left = open_findings(after);
        if (left.contains(key_of(finding)) || !std::ranges::includes(open, left) ||
            !harm(facts, after).empty())
            continue;
        // Remedies that change one setting all name its last value, so they can be pasted in any order.
        for (auto& [key, earlier] : cures) {
            for (const auto& step : cure)
                std::ranges::replace_if(
                    earlier, [&](const auto& each) { return each.knob.is(step.knob); }, step);
        }
        for (const auto& key : open) {
            if (!left.contains(key)) cures[key] = cure;
        }
        open = std::move(left);
        facts = std::move(after);
    }
    return cures;
}

}  // namespace

void add_remedies(Findings& findings, const Facts& facts) {
    const auto& applied = facts.host.applied;
    const auto stops = [](const Finding& finding) { return rule_of(finding).is(stops_remedies); };
    if (!applied && std::ranges::any_of(findings, stops)) return;
    const auto cures = applied ? std::map<FindingKey, Cure>{} : safe_cures(findings, facts);
    const bool drifted = applied && !facts.around.lineage.empty() &&
                         !drift_of(*applied, facts.host.topology, facts.around).empty();
    for (auto& finding : findings) {
        // Under a layout, a setting that is changed by hand would be undone at the next boot.
        if (applied && (rule_of(finding).is(by_layout) || !cure_for(finding, facts).empty()))
            finding.remedy =
                drifted ? "slicectl apply" : "slicectl apply  # once you have changed the layout";
        if (finding.remedy.empty() && cures.contains(key_of(finding)))
            finding.remedy = Remedy(cures.at(key_of(finding)));
        if (!finding.remedy.empty()) finding.choices.clear();
    }
}

}  // namespace sliceprobe

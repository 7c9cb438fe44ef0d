#include "base/quoting.hpp"
#include "model/facts/facts.hpp"
#include "model/findings/finding.hpp"
#include "model/host/drift.hpp"
#include "model/phrases.hpp"

namespace sliceprobe {
namespace {

// The kernel rounds a limit to its pages, and systemd takes a percentage of the memory that there was then.
bool is_near(std::optional<Bytes> first, std::optional<Bytes> second) {
    if (!first || !second) return first == second;
    return std::max(*first, *second) - std::min(*first, *second) <=
           Bytes{std::max<std::uint64_t>(65536, first->count / 1000)};
}

std::string reload_command_for(const CgroupPath& slice) {
    const auto parent = slice.depth() > 1 ? slice.ancestor(slice.depth() - 1).unit() : std::nullopt;
    const std::string start = parent ? parent->substr(0, parent->rfind('.')) + '-' : "";
    return fmt::format("systemctl daemon-reload && systemctl restart {0} && systemctl stop {0}",
                       shell_word(start + std::string(reload_slice)));
}

/// Where a running slice differs from its unit.
class Comparison {
public:
    std::vector<std::string> faults;
    std::vector<std::string> unconfigured;

    Comparison(const Facts& facts, const Group& group) : unit_(group.configured) {
        const Topology& topology = facts.host.topology;
        NodeSet nodes;
        for (const auto& node : topology.nodes) nodes.insert(node.id);
        // On v1 a cpuset is always made by hand.
        const bool v2 = !facts.around.cpusets_on_v1;
        const CpuSet cpus = group.sets_cpuset() ? group.own_cpus & topology.online : group.cpus;
        if (unit_.cpus && (unit_.cpus->value & topology.online).empty()) {
            faults.push_back(unit_.cpus->file + ": AllowedCPUs names only absent CPUs");
        } else if (unit_.cpus || (v2 && group.sets_cpuset() && cpus != topology.online)) {
            compare("AllowedCPUs", unit_.cpus, unit_.cpus && (unit_.cpus->value & topology.online) == cpus,
                    cpus.ranges() + (v2 ? "" : ", as systemd sets no cpuset on cgroup v1"));
        }
        if (unit_.mems && !group.own_mems.empty())
            compare("AllowedMemoryNodes", unit_.mems, (unit_.mems->value & nodes) == (group.own_mems & nodes),
                    group.own_mems.ranges());
        if (unit_.mems && group.own_mems.empty() && &group == facts.own_group()) {
            compare("AllowedMemoryNodes", unit_.mems, (facts.capacity.mems - unit_.mems->value).empty(),
                    facts.capacity.mems.ranges());
        }
        compare("MemoryMax", unit_.memory_max, is_near(value_of(unit_.memory_max), group.own_memory_limit),
                limit_text(group.own_memory_limit));
        compare("MemoryHigh", unit_.memory_high, is_near(value_of(unit_.memory_high), group.own_memory_high),
                limit_text(group.own_memory_high));
        compare("CPUQuota", unit_.quota, value_of(unit_.quota) == group.own_quota,
                group.own_quota ? fmt::format("{}%", *group.own_quota) : "no quota");
    }

private:
    template <class T>
    static std::optional<T> value_of(const std::optional<Sourced<T>>& setting) {
        return setting ? std::optional(setting->value) : std::nullopt;
    }

    template <class T>
    void compare(const char* property, const std::optional<Sourced<T>>& setting, bool agree,
                 const std::string& actual) {
        if (agree) return;
        if (setting) {
            faults.push_back(
                fmt::format("{} in {} is not in force: the kernel has {}", property, setting->file, actual));
        } else if (unit_.has_files) {
            (unit_.named.contains(property) ? faults : unconfigured)
                .push_back(fmt::format("the unit has no {}, but the kernel has {}", property, actual));
        }
    }

    const UnitSettings& unit_;
};

}  // namespace

namespace rules {

void setting_not_in_force(const Facts& facts, Found& found) {
    const auto check = [&](const Group& group) {
        const bool is_ours = &group == facts.own_group();
        std::vector<std::string> faults =
            is_ours && !facts.host.slice.exists ? facts.host.slice.skipped : group.configured.skipped;
        std::vector<std::string> unconfigured;
        if (!group.stopped && (!is_ours || facts.host.slice.exists)) {
            Comparison comparison(facts, group);
            std::ranges::move(comparison.faults, std::back_inserter(faults));
            unconfigured = std::move(comparison.unconfigured);
        }
        // On v2 a cpuset that its parent cannot serve silently gets the parent's.
        if (group.sets_cpuset() && !(group.cpus - group.own_cpus).empty()) {
            faults.push_back(fmt::format("its cpuset (AllowedCPUs) is {}, but the kernel gives it {}",
                                         group.own_cpus.ranges(), group.cpus.ranges()));
        }
        if (faults.empty() && unconfigured.empty()) return;
        found.add(
            faults.empty() ? Severity::note : Severity::warning,
            {.evidence = fmt::format("{}: {}", group.path.name(),
                                     first_few(faults.empty() ? unconfigured : faults, "; ")),
             .consequence =
                 "The host is not divided as its files say, and may change at the next reload or boot.",
             .choices = {fmt::format(
                             "If the files are right, move pinned VMs first, mend what is named and run: {}",
                             reload_command_for(group.path)),
                         "If the kernel is right, change the files to match."},
             .subject = group.path.text()});
    };
    std::ranges::for_each(facts.around.lineage, check);
    std::ranges::for_each(facts.around.neighbours, check);
}

void layout_drift(const Facts& facts, Found& found) {
    if (!facts.host.applied || facts.around.lineage.empty()) return;
    const auto faults = drift_of(*facts.host.applied, facts.host.topology, facts.around);
    if (faults.empty()) return;
    found.add({first_few(faults, "; "), "The host is no longer divided as its layout was applied.",
               "slicectl apply"});
}

void not_partitioned(const Facts& facts, Found& found) {
    const Slice& slice = facts.host.slice;
    if (!facts.capacity.ignored.empty() || slice.memory_max || slice.quota || facts.host.applied ||
        slice.path.is_root())
        return;
    found.add({"the slice has every CPU and no memory limit",
               "VMs and the host's own work compete for everything. 'slicectl plan' proposes a layout, "
               "and changes nothing.",
               "slicectl plan"});
}

}  // namespace rules
}  // namespace sliceprobe

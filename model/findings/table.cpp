#include "model/findings/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.hpp"

namespace sliceprobe {
namespace rules {

// Each is defined in a file of this folder or of model/fleet, beside the rules that read the same facts.
// NOLINTBEGIN(readability-redundant-declaration): only where a folder is compiled as one
OnReport slice_absent, no_such_cpu, split_core, cpus_without_memory, limit_above_memory, high_below_max,
    quota_below_cpus, unreadable_file, nothing_offered, hugepages_stranded, no_usable_node,
    memory_without_cpus, cpuless_memory, hugepages_in_total, near_limit;
OnHost shared_cpus, slice_stopped, lost_cpus, unbalanced_cpus, invalid_partition, slices_overlap,
    limits_overcommitted, no_room_for_qemu, vm_limit_too_low, node_overbooked, no_headroom, share_unused,
    hook_not_in_force, oom_kills, oom_kills_elsewhere, setting_not_in_force, layout_drift, not_partitioned,
    vms_outside_slice, pin_differs, shared_pin, vm_memory_far, pinned_thread, core_not_exclusive,
    interrupts_on_vm_cpus, unread, other_host, totals_differ;
OnHost slice_near_limit, surplus_pages, overcommit_refused_here, vm_refused;
OnHost service_not_moved, hugepages_unlisted, vm_helper_outside, domain_pin_outside;
OnGrant emulator_outside_slice, vm_on_forbidden_cpu, node_aborts_oned, isolcpus_overwritten,
    reservation_pending, stale_core, over_allocated, host_full, pages_short, double_reservation,
    reservation_ignored, vm_uncounted;
OnBooks usage_negative, usage_differs, pin_left_behind, vm_without_pins, vm_pins_unbooked,
    vm_memory_far_in_oned;
OnFleetHost emulator_outside_by_default, host_unreadable, probe_lost, host_closed, host_warning,
    probe_missing, report_erased, report_stale, vm_on_forbidden_node, books_unchecked, host_renamed,
    mostly_hugepages, held_in_oned, host_unreachable, told_by_host, refused_in_oned, overcommit_refused,
    node_closed;
OnFrontEnd timer_stopped, timer_failing, unused_section, bad_settings, stock_probe_active, vms_unlisted,
    no_reports, front_ends_differ, idle_in_fleet;
CureOf hand_over_split_cores, match_nodes_to_cpus, lower_limit, lift_high, lift_quota, raise_limit_to_pools,
    part_shared_cpus, take_lost_cpus, drop_isolated_cpus, make_member;
// NOLINTEND(readability-redundant-declaration)

using enum Severity;

// Every finding of either program, in the order in which they are looked for.
constexpr auto table = std::to_array<Rule>({
    // The report. These are cheap, so CGROUP_STATUS is made of them.
    {"slice-absent", warning, slice_absent, by_layout},
    {"no-such-cpu", warning, no_such_cpu},
    {"split-core", warning, split_core, none, hand_over_split_cores},
    {"cpus-without-memory", warning, cpus_without_memory, none, match_nodes_to_cpus},
    {"limit-above-memory", warning, limit_above_memory, none, lower_limit},
    {"high-below-max", warning, high_below_max, none, lift_high},
    {"quota-below-cpus", warning, quota_below_cpus, none, lift_quota},
    {"unreadable-file", warning, unreadable_file},
    {"nothing-offered", warning, nothing_offered},
    {"hugepages-stranded", warning, hugepages_stranded, for_vms, raise_limit_to_pools},
    {"no-usable-node", warning, no_usable_node, for_vms},
    {"memory-without-cpus", warning, memory_without_cpus, for_vms, match_nodes_to_cpus},
    {"cpuless-memory", warning, cpuless_memory, for_vms},
    {"hugepages-in-total", note, hugepages_in_total, for_vms},
    {"near-limit", warning, near_limit, for_vms},

    // probe check.
    {"shared-cpus", warning, shared_cpus, none, part_shared_cpus},
    {"slice-stopped", warning, slice_stopped, by_layout},
    {"lost-cpus", warning, lost_cpus, mend_first, take_lost_cpus},
    {"unbalanced-cpus", warning, unbalanced_cpus, none, drop_isolated_cpus},
    {"invalid-partition", warning, invalid_partition, none, make_member},
    {"slices-overlap", warning, slices_overlap},
    {"limits-overcommitted", warning, limits_overcommitted, harms_vms, lower_limit},
    {"no-room-for-qemu", warning, no_room_for_qemu, for_vms},
    {"vm-limit-too-low", warning, vm_limit_too_low, harms_vms},
    {"node-overbooked", warning, node_overbooked, for_vms | harms_vms},
    {"no-headroom", note, no_headroom, for_vms},
    {"share-unused", note, share_unused, for_vms},
    {"hook-not-in-force", warning, hook_not_in_force, harms_vms},
    {"overcommit-refused", warning, overcommit_refused_here},
    {"vm-refused", error, vm_refused},
    {"pages-short", error, surplus_pages, for_vms | harms_vms},
    {"oom-kills", warning, oom_kills, harms_vms},
    {"slice-near-limit", warning, slice_near_limit},
    {"oom-kills-elsewhere", warning, oom_kills_elsewhere},
    {"setting-not-in-force", warning, setting_not_in_force},
    {"layout-drift", warning, layout_drift},
    {"service-not-moved", warning, service_not_moved},
    {"hugepages-unlisted", warning, hugepages_unlisted},
    {"not-partitioned", note, not_partitioned, for_vms},
    {"vms-outside-slice", warning, vms_outside_slice, for_vms | of_vms | stops_remedies | harms_vms},
    {"pin-differs", warning, pin_differs, for_vms | of_vms},
    {"domain-pin-outside", warning, domain_pin_outside, for_vms},
    {"vm-helper-outside", warning, vm_helper_outside, for_vms},
    {"shared-pin", note, shared_pin, for_vms | of_vms},
    {"vm-memory-far", note, vm_memory_far, for_vms | of_vms},
    {"pinned-thread", warning, pinned_thread, for_vms},
    {"core-not-exclusive", warning, core_not_exclusive},
    {"interrupts-on-vm-cpus", note, interrupts_on_vm_cpus, for_vms},
    {"unread", note, unread, for_vms},
    {"other-host", warning, other_host},
    {"totals-differ", warning, totals_differ},

    // What oned believes: slicectl status, and probe check --against.
    {"vm-on-forbidden-cpu", error, vm_on_forbidden_cpu},
    {"node-aborts-oned", error, node_aborts_oned, any_host},
    {"isolcpus-overwritten", warning, isolcpus_overwritten},
    {"reservation-pending", warning, reservation_pending},
    {"stale-core", warning, stale_core},
    {"over-allocated", error, over_allocated},
    {"host-full", note, host_full},
    {"pages-short", error, pages_short},
    {"double-reservation", warning, double_reservation},
    {"reservation-ignored", warning, reservation_ignored},
    {"vm-uncounted", warning, vm_uncounted},
    {"emulator-outside-slice", error, emulator_outside_slice},
    {"usage-negative", error, usage_negative},
    {"usage-differs", warning, usage_differs},
    {"pin-left-behind", warning, pin_left_behind},
    {"vm-without-pins", error, vm_without_pins},
    {"vm-pins-unbooked", error, vm_pins_unbooked},
    {"vm-memory-far", note, vm_memory_far_in_oned},

    // slicectl status alone.
    {"host-unreadable", warning, host_unreadable, any_host},
    {"probe-lost", error, probe_lost, any_host},
    {"host-closed", error, host_closed, any_host},
    {"host-warning", warning, host_warning},
    {"node-held", warning, held_in_oned},
    {"host-unreachable", warning, host_unreachable},
    {"near-limit", warning, told_by_host},
    {"oom-kills", warning, told_by_host},
    {"node-overbooked", warning, told_by_host},
    {"vm-limit-too-low", warning, told_by_host},
    {"limits-overcommitted", warning, told_by_host},
    {"vms-outside-slice", warning, told_by_host},
    {"hook-not-in-force", warning, told_by_host},
    {"state-unwritable", warning, told_by_host},
    {"setting-without-effect", warning, told_by_host},
    {"pages-short", error, told_by_host},
    {"vm-refused", error, refused_in_oned},
    {"overcommit-refused", warning, overcommit_refused},
    {"node-closed", note, node_closed},
    {"probe-missing", warning, probe_missing, any_host},
    {"report-erased", warning, report_erased, any_host},
    {"report-stale", warning, report_stale},
    {"vm-on-forbidden-node", error, vm_on_forbidden_node},
    {"books-unchecked", warning, books_unchecked},
    {"emulator-outside-slice", error, emulator_outside_by_default},
    {"host-renamed", warning, host_renamed, any_host},
    {"hugepages-stranded", warning, mostly_hugepages},
    {"timer-stopped", error, timer_stopped},
    {"timer-failing", warning, timer_failing},
    {"unused-section", warning, unused_section},
    {"bad-settings", error, bad_settings},
    {"setting-without-effect", warning, idle_in_fleet},
    {"stock-probe-active", warning, stock_probe_active},
    {"front-ends-differ", warning, front_ends_differ},
    {"books-unchecked", warning, vms_unlisted},
    {"no-reports", warning, no_reports},
});

}  // namespace rules

// Stored settings can name a finding that is now part of another.
constexpr auto merged_names = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"host-unmonitored", "report-stale"},
    {"pins-held", "node-held"},
    {"slices-split-core", "slices-overlap"},
});

std::span<const Rule> all_rules() {
    return rules::table;
}

const Rule& rule_of(const Finding& finding) {
    return *std::ranges::find(rules::table, finding.name, &Rule::name);
}

std::string list_of_findings() {
    std::map<std::string_view, Severity> severities;
    for (const Rule& rule : rules::table) severities.emplace(rule.name, rule.severity);
    std::string text;
    for (const auto& [name, severity] : severities) text += fmt::format("{} {}\n", name, name_of(severity));
    return text;
}

std::vector<std::string> parse_finding_names(std::string_view text, const Place& place) {
    auto names = typed_words(lower_case(text));
    for (const auto& [merged, name] : merged_names) std::ranges::replace(names, merged, name);
    for (const auto& name : names) {
        if (std::ranges::count(rules::table, name, &Rule::name) == 0)
            throw Error(place, name, "no such finding; 'probe --list-findings' has the names");
    }
    return names;
}

}  // namespace sliceprobe

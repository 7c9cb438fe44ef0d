// The findings of `status` about the machine on which it runs.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "model/fleet/fleet.hpp"

namespace sliceprobe::rules {

void timer_stopped(const FrontEnd& front_end, Found& found) {
    if (front_end.timer_state.empty() || front_end.timer_state == "active") return;
    found.add({"sliceprobe-sync.timer is " + front_end.timer_state,
               "No change of a slice reaches oned's reservations, and nothing guards against the state that "
               "aborts it.",
               "systemctl enable --now sliceprobe-sync.timer"});
}

void timer_failing(const FrontEnd& front_end, Found& found) {
    if (front_end.timer_result.empty() || front_end.timer_result == "success") return;
    found.add({"the last run of sliceprobe-sync.service ended in " + front_end.timer_result,
               "Some reservations may not have been applied. Its journal says why.",
               "journalctl -u sliceprobe-sync.service -n 20"});
}

void unused_section(const FrontEnd& front_end, Found& found) {
    for (const auto& section : front_end.unused_sections) {
        found.add({section + " matches no host",
                   "If the name is mistyped, the host that was meant runs without these settings."});
    }
}

void idle_in_fleet(const FrontEnd& front_end, Found& found) {
    for (const auto& line : front_end.idle_settings)
        found.add({.evidence = line,
                   .consequence = "No host does what that line seems to say.",
                   .choices = {"Take the line out."}});
}

void bad_settings(const FrontEnd& front_end, Found& found) {
    if (front_end.settings_fault.empty()) return;
    found.add({front_end.settings_fault,
               "The hosts that this concerns are closed as soon as they get the file.", "slicectl settings"});
}

void stock_probe_active(const FrontEnd& front_end, Found& found) {
    if (front_end.active_stock_probe.empty()) return;
    found.add({front_end.active_stock_probe + " is executable again",
               "After each copy of the tree, hosts may report the stock totals for a few seconds. Run our "
               "installer again."});
}

void front_ends_differ(const FrontEnd& front_end, Found& found) {
    for (const auto& zone : front_end.zones) {
        std::map<std::string, std::vector<std::string>> by_settings;
        for (const auto& server : zone) by_settings[server.settings].push_back(server.name);
        if (by_settings.size() < 2) continue;
        if (const auto silent = by_settings.extract("")) {
            found.add({fmt::format("no timer of ours has been heard from front-end {}",
                                   fmt::join(silent.mapped(), ", ")),
                       "If it takes over without our files, the hosts lose the probe. Install there too."});
        }
        if (by_settings.size() < 2) continue;
        std::set<std::string> groups;
        for (const auto& [digest, names] : by_settings) groups.insert(fmt::to_string(fmt::join(names, ", ")));
        found.add({fmt::format("the settings or the canary differ between front-end {}",
                               fmt::join(groups, " and front-end ")),
                   "The front-end that takes over gives its own to every host. Make the settings file and "
                   "the installer's --only the same on all."});
    }
}

void vms_unlisted(const FrontEnd& front_end, Found& found) {
    if (front_end.vms_trouble.empty()) return;
    found.add(
        {front_end.vms_trouble,
         "No VM was checked, so errors may be missing here. If the list is only slow, raise --timeout."});
}

void no_reports(const FrontEnd& front_end, Found& found) {
    // A host that should have a report has a warning of its own already.
    const auto tells = [](const HostStatus& each) {
        return each.host->is_ours() || any_warning(each.findings);
    };
    if (std::ranges::any_of(front_end.shown, tells)) return;
    found.add(
        {front_end.shown.empty() ? "oned lists no host" : "no host here has our report",
         "Nothing was checked. See whether this user may list the hosts, and whether they have the probe."});
}

}  // namespace sliceprobe::rules

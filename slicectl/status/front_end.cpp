#include "slicectl/status/front_end.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include "parsers/settings/settings_file.hpp"
#include "slicectl/system/systemd.hpp"

namespace sliceprobe {
namespace {

void timer_findings(Findings& found) {
    std::map<std::string, std::string> timer;
    std::map<std::string, std::string> service;
    try {
        timer = unit_properties("sliceprobe-sync.timer", "LoadState,ActiveState");
        service = unit_properties("sliceprobe-sync.service", "Result");
    } catch (const Error&) {
        return;  // No systemd here.
    }
    if (timer["LoadState"] != "loaded" && timer["LoadState"] != "masked") return;
    if (timer["ActiveState"] != "active") {
        found.push_back({"timer-stopped", Severity::error, "sliceprobe-sync.timer is " + timer["ActiveState"],
                         "No change of a slice reaches oned's reservations, and nothing guards against the "
                         "state that aborts it.",
                         "systemctl enable --now sliceprobe-sync.timer"});
    }
    if (!service["Result"].empty() && service["Result"] != "success") {
        found.push_back({"timer-failing", Severity::warning,
                         "the last run of sliceprobe-sync.service ended in " + service["Result"],
                         "Some reservations may not have been applied. Its journal says why.",
                         "journalctl -u sliceprobe-sync.service -n 20"});
    }
}

void section_findings(const File& file, const std::vector<HostStatus>& hosts, Findings& found) {
    const SettingsFile settings(file);
    std::vector<bool> used(settings.sections().size());
    used.front() = true;
    for (const auto& each : hosts) {
        for (const auto position : settings.sections_for(each.host->name)) used[position] = true;
    }
    for (std::size_t i = 0; i < used.size(); ++i) {
        const auto& section = settings.sections()[i];
        if (!section.faults.empty()) throw Error(section.faults.front());
        if (used[i]) continue;
        found.push_back({"unused-section", Severity::warning,
                         fmt::format("{}:{}: [host {}] matches no host", file.path, section.line,
                                     section.patterns.front()),
                         "If the name is mistyped, the host that was meant runs without these settings."});
    }
}

void stock_probe_findings(const Remotes& remotes, Findings& found) {
    for (const char* driver : Remotes::drivers) {
        const auto folder = fmt::format("{}/im/{}-probes.d/", remotes.path, driver);
        struct stat status {};
        if (::stat((folder + "vm/status/00-sliceprobe.sh").c_str(), &status) != 0) continue;
        for (const char* probe : Remotes::replaced_probes) {
            if (::stat((folder + probe).c_str(), &status) != 0 || (status.st_mode & 0111) == 0) continue;
            found.push_back({"stock-probe-active", Severity::warning, folder + probe + " is executable again",
                             "After each copy of the tree, hosts may report the stock totals for a few "
                             "seconds. Run our installer again."});
            return;
        }
    }
}

}  // namespace

Findings front_end_findings(const Remotes& remotes, const std::vector<HostStatus>& hosts) {
    Findings found;
    timer_findings(found);
    if (!is_folder(remotes.path + "/im")) return found;
    try {
        if (const auto file = read_if_present(remotes.settings(), settings_size_limit))
            section_findings(*file, hosts, found);
    } catch (const Error& error) {
        found.push_back({"bad-settings", Severity::error, error.what(),
                         "The hosts that this concerns are closed as soon as they get the file.",
                         "slicectl settings"});
    }
    stock_probe_findings(remotes, found);
    return found;
}

}  // namespace sliceprobe

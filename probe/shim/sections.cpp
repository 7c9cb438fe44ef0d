#include "probe/shim/sections.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "base/clock.hpp"
#include "base/digest.hpp"
#include "base/version.hpp"
#include "model/capacity/cores.hpp"
#include "output/template.hpp"
#include "parsers/host.hpp"
#include "parsers/settings/settings_file.hpp"
#include "probe/commands.hpp"
#include "probe/shim/trust_file.hpp"
#include "probe/shim/withhold.hpp"
#include "probe/survey.hpp"

namespace sliceprobe {
namespace {

// Only a fault that concerns this host is an error.
Settings fleet_settings(const ShimCall& call) {
    const SettingsFile file(read_if_present(call.remotes.settings(), settings_size_limit).value_or(File{}));
    const auto lines = file.lines_for(call.host_name);
    Settings settings = file.for_host(call.host_name);
    // Containers live at the cgroup root.
    if (call.driver == "lxc" && !lines.contains("slice")) settings.slice = "/";
    use_offer(settings.policy);
    settings.policy.runs_containers = call.driver == "lxc";
    return settings;
}

struct SystemView {
    Settings settings;
    TrustFile file;
    Survey survey;
    std::string room;  ///< Its attributes, which no hold lowers.
    ShimFacts shim;

    Findings findings() const {
        Findings all = survey.findings;
        std::ranges::move(shim_findings(shim), std::back_inserter(all));
        mark_ignored(all, settings.ignore);
        return all;
    }
};

SystemView system_view(const ShimCall& call) {
    Settings settings = fleet_settings(call);
    Host host = read_host(*open_root(settings.root), settings);
    TrustFile file(call, open_nodes(host, settings.policy), reconcile(host, settings.policy));
    settings.policy.booked = file.confirmed().booked;
    settings.policy.held = file.trust().open - file.trust().trusted;
    Survey survey = survey_of(std::move(host), settings);
    std::string room = room_attributes(survey.capacity);
    ShimFacts shim = withhold_nodes(file, survey.capacity);
    return {std::move(settings), std::move(file), std::move(survey), std::move(room), std::move(shim)};
}

// Free memory moves all the time, and can wait for the next period.
ReportState state_of_view(const SystemView& view) {
    Capacity lasting = view.survey.capacity;
    for (auto& node : lasting.nodes) {
        node.free = {};
        node.cores.clear();
        for (auto& pool : node.pools) pool.free = 0;
    }
    std::string names;
    for (const auto& finding : view.findings()) names += finding.counts() ? finding.name : "";
    const TrustFile& file = view.file;
    return {.content = digest_of(as_template(lasting, names) + debt_lines(file, lasting)),
            .delivery = digest_of(file.delivery() + file.confirmed().text()),
            .in_oned = file.confirmed().report,
            .managed = file.trust().managed,
            .urgent = file.trust().holds_pins()};
}

// The shell prints the report that closes a host, and sync answers none such. So it is repeated for good.
ReportState state_of_failure(const ShimCall& call, const Error& error) {
    return {.content = digest_of(error.what()), .managed = is_folder(call.remotes.confirmations())};
}

}  // namespace

std::string report_system(const ShimCall& call) {
    SystemView view = [&] {
        try {
            return system_view(call);
        } catch (const Error& error) {
            note_sent(call, state_of_failure(call, error));
            throw;
        }
    }();
    // A stock probe that ran first has won this round, so the watcher is to send another at once.
    const std::string report = note_sent(call, call.stock_active ? ReportState{} : state_of_view(view));
    view.shim.state_trouble = view.file.save();
    view.shim.stock_probe_ran = call.stock_active;
    return as_template(view.survey.capacity, status_of(view.findings())) + view.room +
           debt_lines(view.file, view.survey.capacity) +
           text_attribute("SLICEPROBE_ISOLCPUS", view.survey.capacity.reserved.ranges()) +
           text_attribute("SLICEPROBE_REPORT", report) +
           text_attribute("SLICEPROBE_TIME", std::to_string(seconds_now().time_since_epoch().count())) +
           text_attribute("SLICEPROBE_VERSION", version()) +
           text_attribute("SLICEPROBE_TOKEN", view.file.trust().token) +
           text_attribute("SLICEPROBE_CONFIRMED", view.file.confirmed().text());
}

std::string report_monitor(const ShimCall& call) {
    const Settings settings = fleet_settings(call);
    return report_command.run(settings, {{"section", "monitor"}}, *open_root(settings.root)).text;
}

ReportState system_state(const ShimCall& call) {
    try {
        return state_of_view(system_view(call));
    } catch (const Error& error) {
        return state_of_failure(call, error);
    }
}

}  // namespace sliceprobe

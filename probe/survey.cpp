#include "probe/survey.hpp"

#include "base/clock.hpp"
#include "model/findings/slice.hpp"
#include "parsers/host.hpp"
#include "parsers/settings/state.hpp"
#include "probe/state_file.hpp"

namespace sliceprobe {

Survey take_survey(const Settings& settings, const FileSource& source, bool announces) {
    return survey_of(read_host(source, settings), settings, announces);
}

Survey survey_of(Host host, const Settings& settings, bool announces) {
    Survey survey{.host = std::move(host)};
    Policy policy = settings.policy;
    if (!settings.state.empty()) {
        const OpenNodes nodes = open_nodes(survey.host, policy);
        const Holds before = read_holds(settings.state);
        const Holds after = next_holds(before, nodes, {seconds_now(), settings.hold, announces});
        policy.held = policy.held | held_nodes(after, nodes);
        if (after != before) survey.new_holds = after;
    }
    survey.capacity = reconcile(survey.host, policy);
    survey.findings = slice_findings(survey.host, survey.capacity);
    mark_ignored(survey.findings, settings.ignore);
    return survey;
}

void save_holds(const Settings& settings, Survey& survey) {
    try {
        if (survey.new_holds) write_holds(settings.state, *survey.new_holds);
    } catch (const Error& error) {
        survey.findings.insert(survey.findings.begin(),
                               {"state-unwritable", Severity::warning, error.what(),
                                "A slice that grows onto a wholly reserved node could abort oned."});
        mark_ignored(survey.findings, settings.ignore);
    }
}

Facts read_facts(const Settings& settings, const FileSource& source) {
    Host host = read_host(source, settings.slice, true);
    Settings as_in_fleet = settings;
    if (is_for_vms(host)) use_offer(as_in_fleet.policy);
    Survey survey = survey_of(std::move(host), as_in_fleet, false);
    Facts facts{std::move(survey.host), as_in_fleet.policy, std::move(survey.capacity)};
    facts.policy.held = facts.capacity.held;
    facts.around = read_surroundings(source, facts.host);
    return facts;
}

}  // namespace sliceprobe

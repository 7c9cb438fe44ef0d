#include "probe/commands.hpp"

#include "model/findings/check.hpp"
#include "model/findings/slice.hpp"
#include "parsers/host.hpp"

namespace sliceprobe {

Survey survey_of(Host host, const Settings& settings) {
    Survey survey{.host = std::move(host)};
    survey.capacity = reconcile(survey.host, settings.policy);
    survey.findings = report_findings(survey.host, survey.capacity);
    mark_ignored(survey.findings, settings.ignore);
    return survey;
}

Facts read_facts(const Settings& settings, const FileSource& source) {
    Facts facts = read_host_and_surroundings(source, settings.slice, settings.policy, settings.file);
    if (is_for_vms(facts.host)) use_offer(facts.policy);
    facts.capacity = reconcile(facts.host, facts.policy);
    return facts;
}

}  // namespace sliceprobe

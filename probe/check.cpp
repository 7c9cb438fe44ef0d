#include "model/findings/oned.hpp"
#include "output/findings.hpp"
#include "output/json.hpp"
#include "parsers/host.hpp"
#include "parsers/opennebula/onehost.hpp"
#include "probe/commands.hpp"
#include "probe/survey.hpp"

namespace sliceprobe {

Outcome check(const Settings& settings, const FileSource& source) {
    Survey survey = take_survey(settings, source);
    Findings& findings = survey.findings;
    const Surroundings around = read_surroundings(source, survey.host);
    std::ranges::move(surroundings_findings(survey.host, survey.capacity, around),
                      std::back_inserter(findings));
    if (!settings.against.empty()) {
        const OnedHost oned = parse_host_xml(read_named_file(settings.against, host_xml_limit));
        std::ranges::move(oned_findings(survey.host.topology, survey.capacity, oned),
                          std::back_inserter(findings));
    }
    std::ranges::stable_sort(findings, std::greater{}, &Finding::severity);
    return {settings.format == Format::json ? as_json(settings.slice, findings)
                                            : as_text(findings, Palette::for_standard_output()),
            any_warning(findings) ? 1 : 0};
}

}  // namespace sliceprobe

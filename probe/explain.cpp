#include "output/explanation.hpp"
#include "parsers/host.hpp"
#include "probe/commands.hpp"
#include "probe/survey.hpp"

namespace sliceprobe {

Outcome explain(const Settings& settings, const FileSource& source) {
    Survey survey = take_survey(settings, source);
    const Surroundings around = read_surroundings(source, survey.host);
    std::ranges::move(surroundings_findings(survey.host, survey.capacity, around),
                      std::back_inserter(survey.findings));
    return {
        explanation(survey.host, survey.capacity, around, survey.findings, Palette::for_standard_output())};
}

}  // namespace sliceprobe

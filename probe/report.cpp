#include "output/json.hpp"
#include "output/prometheus.hpp"
#include "output/xml.hpp"
#include "parsers/cgroup/usage.hpp"
#include "probe/commands.hpp"
#include "probe/survey.hpp"

namespace sliceprobe {
namespace {

std::string system_section(const Survey& survey, const Options& options) {
    const auto status = status_of(survey.findings);
    if (options.format == Format::json) return as_json(survey.capacity, status);
    if (options.format == Format::xml) return as_xml(survey.capacity, status);
    if (options.format == Format::prometheus) return as_prometheus(survey.capacity, status);
    return as_template(survey.capacity, status, options.part);
}

std::string monitor_section(const Survey& survey, const Options& options) {
    std::optional<CpuSample> sample;
    if (survey.source->is_live()) sample = sample_cpu(*survey.source, survey.host.slice, options.interval);
    const Usage usage =
        usage_of(survey.capacity, read_memory_in_use(*survey.source, survey.host.slice), sample);
    if (options.format == Format::json) return as_json(usage);
    if (options.format == Format::xml) return as_xml(usage);
    if (options.format == Format::prometheus) return as_prometheus(usage);
    return as_template(usage);
}

}  // namespace

Outcome report(const Options& options) {
    const Survey survey = take_survey(options);
    return {options.section == Section::system ? system_section(survey, options)
                                               : monitor_section(survey, options)};
}

}  // namespace sliceprobe

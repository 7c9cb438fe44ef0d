#include "output/json.hpp"
#include "output/prometheus.hpp"
#include "output/template.hpp"
#include "output/xml.hpp"
#include "parsers/cgroup/usage.hpp"
#include "parsers/host.hpp"
#include "probe/commands.hpp"
#include "probe/survey.hpp"

namespace sliceprobe {
namespace {

std::string system_section(const Survey& survey, const Settings& settings) {
    const auto status = status_of(survey.findings);
    if (settings.format == Format::json) return as_json(survey.capacity, status);
    if (settings.format == Format::xml) return as_xml(survey.capacity, status);
    if (settings.format == Format::prometheus) return as_prometheus(survey.capacity, status);
    return as_template(survey.capacity, status);
}

std::string monitor_section(const Survey& survey, const Settings& settings, const FileSource& source) {
    std::optional<CpuSample> sample;
    if (source.is_live()) sample = sample_cpu(source, survey.host.slice, settings.interval);
    const Usage usage = usage_of(survey.capacity, read_memory_use(source, survey.host), sample);
    if (settings.format == Format::json) return as_json(usage);
    if (settings.format == Format::xml) return as_xml(usage);
    if (settings.format == Format::prometheus) return as_prometheus(usage);
    return as_template(usage);
}

}  // namespace

Outcome report(const Settings& settings, const FileSource& source) {
    const Survey survey = survey_of(read_host(source, settings), settings);
    return {settings.section == Section::monitor ? monitor_section(survey, settings, source)
                                                 : system_section(survey, settings)};
}

}  // namespace sliceprobe

#include "output/formats.hpp"
#include "output/template.hpp"
#include "parsers/cgroup/usage.hpp"
#include "parsers/host.hpp"
#include "probe/commands.hpp"

namespace sliceprobe {
namespace {

constexpr std::array report_options{
    OptionSpec{"section", "system|monitor", "capacity or use (default system)"},
};

std::string system_section(const Survey& survey, const RunOptions& options) {
    const auto status = status_of(survey.findings);
    if (options["format"] == "json") return as_json(survey.capacity, status);
    if (options["format"] == "xml") return as_xml(survey.capacity, status);
    if (options["format"] == "prometheus") return as_prometheus(survey.capacity, status);
    return as_template(survey.capacity, status);
}

std::string monitor_section(const Survey& survey, const Settings& settings, const RunOptions& options,
                            const FileSource& source) {
    std::optional<CpuSample> sample;
    if (source.is_live()) sample = sample_cpu(source, survey.host.slice, settings.interval);
    const Usage usage = usage_of(survey.capacity, read_memory_use(source, survey.host), sample);
    if (options["format"] == "json") return as_json(usage);
    if (options["format"] == "xml") return as_xml(usage);
    if (options["format"] == "prometheus") return as_prometheus(usage);
    return as_template(usage);
}

Outcome run_report(const Settings& settings, const RunOptions& options, const FileSource& source) {
    Settings for_run = settings;
    for_run.policy.filter_cores = options["cores"] == "filter";
    const Survey survey = survey_of(read_host(source, settings), for_run);
    if (options["section"] == "monitor") return {monitor_section(survey, settings, options, source)};
    return {system_section(survey, options)};
}

}  // namespace

const Command report_command{"report", "print the report (the default)", "json xml prometheus",
                             report_options, run_report};

}  // namespace sliceprobe

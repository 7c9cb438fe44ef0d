#include "model/findings/check.hpp"
#include "output/explanation.hpp"
#include "parsers/kernel/hardware.hpp"
#include "probe/commands.hpp"

namespace sliceprobe {
namespace {

Outcome run_explain(const Settings& settings, const RunOptions& /*options*/, const FileSource& source) {
    const Facts facts = read_facts(settings, source);
    Findings findings = findings_of(facts);
    mark_ignored(findings, settings.ignore);
    return {explanation(facts, read_hardware(source, facts.host.topology), findings, settings.file,
                        Palette::for_standard_output())};
}

}  // namespace

const Command explain_command{
    "explain", "show the host and the arithmetic of each total", "", {}, run_explain};

}  // namespace sliceprobe

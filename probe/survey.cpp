#include "probe/survey.hpp"

#include "model/capacity/hold.hpp"
#include "model/findings/slice.hpp"
#include "parsers/host.hpp"
#include "parsers/settings/state.hpp"
#include "probe/state_file.hpp"

namespace sliceprobe {
namespace {

void hold_grown_nodes(const Options& options, Survey& survey) {
    // Only what oned reads moves the state on; other commands and formats just show it.
    const bool for_oned = options.command == Command::report && options.section == Section::system &&
                          options.format == Format::one;
    const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
    const Holds before = read_holds(options.state);
    const Holds after =
        next_holds(before, survey.capacity, {now, options.hold, for_oned && options.part != Part::last});
    try {
        if (for_oned && after != before) write_holds(options.state, after);
    } catch (const Error& error) {
        survey.findings.push_back({"state-unwritable", Severity::warning, error.what(),
                                   "A slice that grows onto a wholly reserved node could abort oned."});
    }
    Policy policy = options.policy;
    policy.held = held_nodes(after, survey.capacity);
    if (!policy.held.empty()) survey.capacity = reconcile(survey.host, policy);
}

}  // namespace

Survey take_survey(const Options& options) {
    Survey survey{open_root(options.root)};
    survey.host = read_host(*survey.source, options.slice);
    survey.capacity = reconcile(survey.host, options.policy);
    if (!options.state.empty()) hold_grown_nodes(options, survey);
    std::ranges::move(slice_findings(survey.host, survey.capacity), std::back_inserter(survey.findings));
    return survey;
}

}  // namespace sliceprobe

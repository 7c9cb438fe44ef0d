#include <fmt/format.h>

#include "base/waiting.hpp"
#include "model/findings/check.hpp"
#include "output/findings.hpp"
#include "output/formats.hpp"
#include "output/nagios.hpp"
#include "parsers/host.hpp"
#include "parsers/opennebula/onehost.hpp"
#include "probe/commands.hpp"

namespace sliceprobe {
namespace {

constexpr std::array check_options{
    OptionSpec{"against", "FILE", "for check: 'onehost show -x' of this host, or -"},
};

Outcome run_check(const Settings& settings, const RunOptions& options, const FileSource& source) {
    Facts facts = read_facts(settings, source);
    if (const std::string against = options["against"]; !against.empty()) {
        facts.oned = parse_host_xml(read_named_file(against, host_xml_limit));
        facts.oned_is_named = lower_case(facts.oned->name) == lower_case(settings.host);
        if (!facts.oned_is_named && !settings.host.empty() && !settings.host_is_guessed) {
            throw Error({against == "-" ? "standard input" : against}, facts.oned->name,
                        fmt::format("the document of another host than {}", settings.host));
        }
    }
    Findings findings = check_host(facts);
    mark_ignored(findings, settings.ignore);

    const std::uint64_t kills = facts.host.oom ? facts.host.oom->kills.value : 0;
    const int status = any_warning(findings) ? 1 : 0;
    if (options["format"] == "json") return {as_json(settings.slice, findings), status};
    if (options["format"] == "prometheus")
        return {as_prometheus(settings.slice, findings, facts, seconds_now()), status};
    if (options["format"] != "nagios") return {as_text(findings, Palette::for_standard_output()), status};
    auto result = as_nagios(settings.slice, findings, {{"oom_kills", kills, "c"}});
    return {std::move(result.line), result.exit_status};
}

}  // namespace

const Command check_command{"check", "find partitioning mistakes", "json prometheus nagios", check_options,
                            run_check};

}  // namespace sliceprobe

#include <sys/stat.h>
#include <filesystem>

#include "base/write.hpp"
#include "model/findings/phrases.hpp"
#include "output/plan.hpp"
#include "parsers/partition/layout.hpp"
#include "parsers/settings/host_settings.hpp"
#include "slicectl/change/sentences.hpp"
#include "slicectl/commands.hpp"
#include "slicectl/partition/division.hpp"
#include "slicectl/partition/facts.hpp"

namespace sliceprobe {
namespace {

constexpr std::array plan_options{
    layout_option,
    OptionSpec{"root", "PATH", "plan for a folder or a recording instead of this host"},
    text_or_json_option,
    OptionSpec{"output", "DIR", "also write the units, below DIR/etc"},
};

DivisionOptions options_of(const CommandLine& line) {
    if (line.has("root")) return {};
    const Settings settings = read_host_settings({}).settings;
    return {.policy = settings.policy,
            .overcommit = settings.overcommit.value_or(false),
            .program = BootProgram::running()};
}

int run_plan(const CommandLine& line, const std::vector<std::string>& /*command*/) {
    const bool as_data = asks_for_json(line);
    if (line.value("output") == "") throw Error({"--output"}, "", "needs a folder");
    const Machine machine(line.value("root").value_or("/"));
    auto layout = find_layout(line, machine.source());
    const Division division(machine, options_of(line));
    const std::string proposal = layout ? "" : division.proposal();
    if (!layout) layout = parse_layout({"the proposed layout", proposal});
    const Intent intent = division.to_apply(*layout);

    if (const auto folder = line.value("output")) {
        if (!intent.refusals.empty())
            throw Error(first_few(intent.refusals, "; ") +
                        "; apply would refuse this, so nothing was written");
        ::umask(022);
        std::filesystem::create_directories(*folder);
        Machine image(std::filesystem::absolute(*folder));
        write_units(*intent.plan, *layout, image);
    }
    const auto changes = sentences_of(intent.work.changes);
    print(as_data ? as_json(*intent.plan, changes, proposal)
                  : as_text(*intent.plan, changes, division.hardware(), proposal,
                            Palette::for_standard_output()));
    return 0;
}

}  // namespace

const Subcommand plan_command{"plan",
                              "work out how a layout divides a host, and change nothing",
                              "slicectl plan [OPTIONS]",
                              "  slicectl plan\n  slicectl plan --layout storage.conf --root kvm1.json\n  "
                              "slicectl plan --output image/\n",
                              plan_options,
                              run_plan};

}  // namespace sliceprobe

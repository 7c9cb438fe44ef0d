#include <sys/stat.h>
#include <filesystem>

#include "base/replace_file.hpp"
#include "base/write.hpp"
#include "output/plan.hpp"
#include "output/units.hpp"
#include "parsers/kernel/hardware.hpp"
#include "parsers/partition/layout.hpp"
#include "parsers/settings/host_settings.hpp"
#include "slicectl/commands.hpp"
#include "slicectl/partition/facts.hpp"

namespace sliceprobe {
namespace {

constexpr std::array plan_options{
    layout_option,
    OptionSpec{"root", "PATH", "plan for a folder or a recording instead of this host"},
    OptionSpec{"format", "text|json", "text is the default"},
    OptionSpec{"output", "DIR", "also write the units, below DIR/etc"},
};

int run_plan(const CommandLine& line, const std::vector<std::string>& /*command*/) {
    const bool as_data = parse_choice<bool>(line.value("format").value_or("text"),
                                            {{"text", false}, {"json", true}}, {"--format"});
    if (line.value("output") == "") throw Error({"--output"}, "", "needs a folder");
    const auto source = open_root(line.value("root").value_or("/"));
    auto layout = find_layout(line, *source);
    const Facts facts =
        read_partition_facts(*source, line.has("root") ? Policy{} : read_host_settings({}).policy);
    const Hardware hardware = read_hardware(*source, facts.host.topology);
    const std::string proposal = layout ? "" : proposed_layout(facts.host.topology);
    if (!layout) layout = parse_layout({"the proposed layout", proposal});
    const Plan plan = make_plan(*layout, facts, hardware);

    if (const auto folder = line.value("output")) {
        for (const auto& [path, text] : files_of(plan, *layout, "/usr/bin/slicectl")) {
            std::filesystem::create_directories(std::filesystem::path(*folder + path).parent_path());
            replace_file(*folder + path, text, 0644);
        }
    }
    print(as_data ? as_json(plan, proposal)
                  : as_text(plan, hardware, proposal, Palette::for_standard_output()));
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

#include <sys/stat.h>
#include <unistd.h>

#include "output/units.hpp"
#include "parsers/cgroup/tree.hpp"
#include "parsers/kernel/hardware.hpp"
#include "parsers/partition/layout.hpp"
#include "parsers/settings/host_settings.hpp"
#include "slicectl/commands.hpp"
#include "slicectl/partition/apply.hpp"
#include "slicectl/partition/facts.hpp"
#include "slicectl/partition/host_state.hpp"
#include "slicectl/system/self.hpp"
#include "slicectl/system/systemd.hpp"

namespace sliceprobe {
namespace {

constexpr std::array apply_options{
    layout_option,
    OptionSpec{"undo", nullptr, "restore the host as the first apply found it"},
    OptionSpec{"boot", nullptr, "for the boot unit: use the layout that was last applied"},
};

void require_systemd_on_v2() {
    if (!systemd_runs())
        throw Error(
            "apply needs systemd on cgroup v2, and systemd does not run here; 'slicectl plan --output' "
            "writes the units for an image");
    const CgroupTree tree = read_cgroup_tree(live_host());
    if (!tree.cpuset || !tree.cpuset->is_v2() || !tree.memory->is_v2() ||
        tree.cpuset->mount.point + '/' != cgroup_root) {
        throw Error(
            "apply needs cgroup v2; to switch, add systemd.unified_cgroup_hierarchy=1 to the kernel's "
            "command line and reboot");
    }
}

// A mistake in the probe's settings must not keep a host from being divided.
Policy policy_of_host() {
    try {
        return read_host_settings({}).policy;
    } catch (const Error&) {
        return {};
    }
}

int run_apply(const CommandLine& line, const std::vector<std::string>& /*command*/) {
    if (line.has("layout") + line.has("undo") + line.has("boot") > 1)
        throw Error("--layout, --undo and --boot exclude each other");
    const auto named = line.has("undo") || line.has("boot") ? std::nullopt : find_layout(line, live_host());
    require_systemd_on_v2();
    if (::geteuid() != 0) throw Error("apply needs root; 'slicectl plan' does not");
    ::umask(022);
    lock_layout();
    const Facts facts = read_partition_facts(live_host(), policy_of_host());
    if (line.has("undo")) {
        undo_layout(facts);
        return 0;
    }
    const auto layout =
        line.has("boot") ? parse_layout(read_named_file(applied_layout_file, layout_size_limit)) : named;
    if (!layout)
        throw Error({default_layout_file}, "no such file; 'slicectl plan' proposes a layout to save there");
    apply_plan(make_plan(*layout, facts, read_hardware(live_host(), facts.host.topology), line.has("boot")),
               *layout, facts);
    return 0;
}

}  // namespace

const Subcommand apply_command{"apply",
                               "put a layout in force, now and at each boot",
                               "slicectl apply [OPTIONS]",
                               "  slicectl plan && slicectl apply\n  slicectl apply --undo\n",
                               apply_options,
                               run_apply};

}  // namespace sliceprobe

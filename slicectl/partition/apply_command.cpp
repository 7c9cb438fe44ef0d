#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/lock.hpp"
#include "base/write.hpp"
#include "model/findings/phrases.hpp"
#include "output/units.hpp"
#include "parsers/cgroup/tree.hpp"
#include "parsers/partition/layout.hpp"
#include "parsers/settings/host_settings.hpp"
#include "slicectl/change/kernel_files.hpp"
#include "slicectl/commands.hpp"
#include "slicectl/partition/account.hpp"
#include "slicectl/partition/facts.hpp"
#include "slicectl/partition/tuned.hpp"
#include "slicectl/system/self.hpp"
#include "slicectl/system/systemd.hpp"

namespace sliceprobe {
namespace {

constexpr std::array apply_options{
    layout_option,
    OptionSpec{"undo", nullptr, "restore the host as the first apply found it"},
    OptionSpec{"boot", nullptr, "for the boot unit: use the layout that was last applied"},
    OptionSpec{"dry-run", nullptr, "list every change, and make none"},
    text_or_json_option,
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
Settings settings_of_host() {
    try {
        return read_host_settings({}).settings;
    } catch (const Error&) {
        return {};
    }
}

Intent intent_of(const CommandLine& line, const std::optional<Layout>& named, const Machine& machine) {
    const Settings settings = settings_of_host();
    const Division division(machine, {settings.policy, settings.overcommit.value_or(false), line.has("boot"),
                                      BootProgram::running()});
    if (line.has("undo")) return division.to_undo();
    if (line.has("boot"))
        return division.to_apply(parse_layout(read_named_file(applied_layout_file, layout_size_limit)));
    if (!named)
        throw Error({default_layout_file}, "no such file; 'slicectl plan' proposes a layout to save there");
    return division.to_apply(*named);
}

int run_apply(const CommandLine& line, const std::vector<std::string>& /*command*/) {
    if (line.has("layout") + line.has("undo") + line.has("boot") > 1)
        throw Error("--layout, --undo and --boot exclude each other");
    const bool as_data = asks_for_json(line);
    const bool dry_run = line.has("dry-run");
    const auto named = line.has("undo") || line.has("boot") ? std::nullopt : find_layout(line, live_host());
    require_systemd_on_v2();
    if (::geteuid() != 0 && !dry_run) throw Error("apply needs root; 'slicectl plan' does not");
    ::umask(022);
    Machine machine("/");
    if (line.has("boot") && !dry_run) wait_for_tuned(machine);
    const Descriptor lock =
        dry_run ? Descriptor() : lock_for("apply", "/run/sliceprobe-layout.lock", std::chrono::seconds(100));

    const Intent intent = intent_of(line, named, machine);
    const Account account = dry_run ? account_of_dry_run(intent) : account_of(intent, enact(intent, machine));
    print(as_data ? as_json(account) : as_text(account));
    if (account.exit_status != 0)
        complain("slicectl", fmt::format("{}; {}", first_few(account.errors, "; "), account.summary));
    return account.exit_status;
}

}  // namespace

const Subcommand apply_command{
    "apply",
    "put a layout in force, now and at each boot",
    "slicectl apply [OPTIONS]",
    "  slicectl plan && slicectl apply\n  slicectl apply --dry-run --format json\n  slicectl apply --undo\n",
    apply_options,
    run_apply};

}  // namespace sliceprobe

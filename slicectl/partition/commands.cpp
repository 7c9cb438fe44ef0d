#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <filesystem>
#include <thread>

#include "base/waiting.hpp"
#include "base/write.hpp"
#include "model/phrases.hpp"
#include "output/plan.hpp"
#include "parsers/cgroup/tree.hpp"
#include "parsers/cgroup/values.hpp"
#include "parsers/partition/layout.hpp"
#include "parsers/settings/host_settings.hpp"
#include "slicectl/change/kernel_files.hpp"
#include "slicectl/change/sentences.hpp"
#include "slicectl/commands.hpp"
#include "slicectl/partition/account.hpp"
#include "slicectl/system/self.hpp"
#include "slicectl/system/systemd.hpp"

namespace sliceprobe {
namespace {

constexpr OptionSpec layout_option{"layout", "FILE", "the layout (default /etc/sliceprobe/layout.conf)"};
constexpr OptionSpec text_or_json_option{"format", "text|json", "text is the default"};

constexpr std::array plan_options{
    layout_option,
    OptionSpec{"root", "PATH", "plan for a folder or a recording instead of this host"},
    text_or_json_option,
    OptionSpec{"output", "DIR", "also write the units, below DIR/etc"},
};

constexpr std::array apply_options{
    layout_option,
    OptionSpec{"undo", nullptr, "restore the host as the first apply found it"},
    OptionSpec{"boot", nullptr, "for the boot unit: use the layout that was last applied"},
    OptionSpec{"dry-run", nullptr, "list every change, and make none"},
    text_or_json_option,
};

// tuned counts as done once it has used less than 1% of a CPU for four seconds.
constexpr std::chrono::seconds tuned_quiet_time(4);
constexpr std::uint64_t tuned_idle_microseconds = 40'000;
// Together these stay below the 300 s that the boot units give a run.
constexpr std::chrono::seconds time_for_tuned(120);
constexpr std::chrono::seconds time_for_another_apply(100);

bool asks_for_json(const CommandLine& line) {
    return parse_choice<bool>(line.value("format").value_or("text"), {{"text", false}, {"json", true}},
                              {"--format"});
}

// That of `--layout`, or else the host's own, or else the one that was last applied there.
std::optional<Layout> find_layout(const CommandLine& line, const FileSource& source) {
    if (const auto path = line.value("layout"))
        return parse_layout(read_named_file(*path, layout_size_limit));
    for (const char* path : {default_layout_file, applied_layout_file}) {
        if (const auto file = source.read(path))
            return parse_layout({source.prefix() + file->path, file->text});
    }
    return std::nullopt;
}

DivisionOptions options_under(const Settings& settings, bool booting) {
    return {settings.policy, settings.overcommit.value_or(false), booting, BootProgram::running()};
}

int run_plan(const CommandLine& line, const std::vector<std::string>& /*command*/) {
    const bool as_data = asks_for_json(line);
    if (line.value("output") == "") throw Error({"--output"}, "", "needs a folder");
    const Machine machine(line.value("root").value_or("/"));
    auto layout = find_layout(line, machine.source());
    const Division division(machine, line.has("root")
                                         ? DivisionOptions{}
                                         : options_under(read_host_settings({}).settings, false));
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

// tuned's unit is up before tuned has applied its profile, which can rewrite the pools, the workqueues and
// the interrupts.
void wait_for_tuned(const Machine& machine) {
    const std::string path = slice_file("system.slice/tuned.service", "cpu.stat");
    const auto used = [&] { return find_counter({path, machine.knob(path).value_or("")}, "usage_usec"); };
    const Deadline deadline(time_for_tuned);
    for (auto before = used(); before && !deadline.has_passed();) {
        std::this_thread::sleep_for(tuned_quiet_time);
        const auto now = used();
        if (now && *now - *before < tuned_idle_microseconds) return;
        before = now;
    }
}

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
    const Division division(machine, options_under(settings_of_host(), line.has("boot")));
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
        dry_run ? Descriptor() : lock_for("apply", "/run/sliceprobe-layout.lock", time_for_another_apply);

    const Intent intent = intent_of(line, named, machine);
    const Account account = dry_run ? account_of_dry_run(intent) : account_of(intent, enact(intent, machine));
    print(as_data ? as_json(account) : as_text(account));
    if (account.exit_status != 0)
        complain("slicectl", fmt::format("{}; {}", first_few(account.errors, "; "), account.summary));
    return account.exit_status;
}

}  // namespace

const Subcommand plan_command{"plan",
                              "work out how a layout divides a host, and change nothing",
                              "slicectl plan [OPTIONS]",
                              "  slicectl plan\n  slicectl plan --layout storage.conf --root kvm1.json\n  "
                              "slicectl plan --output image/\n",
                              plan_options,
                              run_plan};

const Subcommand apply_command{
    "apply",
    "put a layout in force, now and at each boot",
    "slicectl apply [OPTIONS]",
    "  slicectl plan && slicectl apply\n  slicectl apply --dry-run --format json\n  slicectl apply --undo\n",
    apply_options,
    run_apply};

}  // namespace sliceprobe

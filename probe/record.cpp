#include "output/formats.hpp"
#include "parsers/cgroup/neighbours.hpp"
#include "parsers/cgroup/slice.hpp"
#include "parsers/cgroup/usage.hpp"
#include "parsers/host.hpp"
#include "parsers/kernel/topology.hpp"
#include "parsers/libvirt/names.hpp"
#include "parsers/partition/layout.hpp"
#include "parsers/source/recording.hpp"
#include "parsers/source/tracing_source.hpp"
#include "parsers/systemd/unit_file.hpp"
#include "probe/commands.hpp"

namespace sliceprobe {
namespace {

constexpr std::array record_options{
    OptionSpec{"names", nullptr, "for record: keep the names of the VMs"},
};

std::optional<Error> failure_of(const std::function<void()>& reading) {
    try {
        reading();
    } catch (const Error& error) {
        return error;
    }
    return std::nullopt;
}

// A file that this user may not read would be absent from the recording, and an absent limit is no limit.
void keep_file(const std::function<void()>& reading) {
    try {
        reading();
    } catch (const Denied&) {
        throw;
    } catch (const Error&) {
        return;
    }
}

// `explain` reads all that `check` does, and the monitor section all that the system section does.
constexpr std::array recorded_commands{&report_command, &explain_command, &vms_command};

std::optional<Error> failure_of(const Command* command, const Settings& settings, const FileSource& source) {
    return failure_of([&] { command->run(settings, {{"section", "monitor"}}, source); });
}

// Runs the commands, and returns those that fail. A host that the probe refuses is the one most worth
// recording.
auto run_commands(const TracingSource& tracer, const CgroupTree& tree, const CgroupPath& slice,
                  Settings settings) {
    // A slice that is stopped, or that lacks a controller, is not asked for all of its files. Reading a few
    // other slices finds the names of the rest.
    constexpr std::size_t most_samples = 4;
    auto samples = tree.known_slices(tracer, slice);
    samples.resize(std::min(samples.size(), most_samples));
    std::erase(samples, slice);
    for (const auto& sample : samples) {
        failure_of([&] {
            const Host host = read_host(tracer, sample.name(), true);
            read_memory_use(tracer, host);
            Surroundings around;
            read_groups(tracer, tree, host, around);
        });
    }

    std::vector<std::pair<const Command*, Error>> failures;
    for (const Command* command : recorded_commands) {
        if (const auto failure = failure_of(command, settings, tracer))
            failures.emplace_back(command, *failure);
    }
    if (failures.empty()) return failures;
    // The slice may be mistyped, and the recording must then still have the rest of the host.
    for (const auto& sample : samples) {
        settings.slice = sample.name();
        for (const Command* command : recorded_commands) failure_of(command, settings, tracer);
    }
    return failures;
}

// Each file that was read in one slice is read in all, so that the recording answers for any --slice.
void read_alike_in_all_slices(const TracingSource& tracer, const Hierarchy& hierarchy,
                              const std::vector<CgroupPath>& slices) {
    std::set<std::string> folders{hierarchy.mount.point};
    for (const auto& slice : slices) {
        if (const auto folder = hierarchy.find(tracer, slice)) folders.insert(*folder);
    }
    std::set<std::string> names;
    for (const auto& folder : folders) {
        for (auto& name : tracer.asked_in(folder)) names.insert(std::move(name));
    }
    for (const auto& folder : folders) {
        for (const auto& name : names) keep_file([&] { tracer.read_in(folder, name); });
    }
}

Recording record_once(const FileSource& source, const Settings& settings, const CgroupPath& slice) {
    TracingSource tracer(source);
    const std::string online_file = "/sys/devices/system/cpu/online";
    const std::string online = tracer.require(online_file).text;
    const CgroupTree tree = read_cgroup_tree(tracer);
    Topology topology;
    failure_of([&] { topology = read_topology(tracer); });
    const auto slice_in = [&](const FileSource& files) {
        std::optional<Slice> seen;
        failure_of([&] { seen = read_slice(files, tree, topology, settings.slice); });
        return seen;
    };
    const auto first_reading = slice_in(tracer);

    const auto failures = run_commands(tracer, tree, slice, settings);
    keep_file([&] { read_unit_files(tracer, std::string(default_vm_slice)); });
    keep_file([&] { tracer.read(std::string(Applied::file)); });
    record_layouts(tracer);

    auto slices = tree.known_slices(tracer, slice);
    slices.push_back(slice);
    std::string mounts;
    for (const auto& hierarchy : tree.all()) {
        read_alike_in_all_slices(tracer, hierarchy, slices);
        mounts += mountinfo_line(hierarchy.mount);
    }
    // The tracer repeats its answers, so the commands' own second readings have shown nothing.
    if (source.require(online_file).text != online)
        throw Changed({online_file}, "keeps changing while the host is read");
    if (slice_in(source) != first_reading)
        throw Changed("slice '" + settings.slice + "' keeps changing while it is read");

    // Other mounts name disks, servers and containers.
    Recording recording = std::move(tracer).recording();
    recording.files.erase("/proc/mounts");
    recording.files.erase("/proc/self/mountinfo");
    if (!mounts.empty()) recording.files["/proc/self/mountinfo"] = mounts;

    for (const auto& [command, failure] : failures) {
        const RecordingSource replay(recording, "recording");
        if (failure_of(command, settings, replay)) continue;
        std::string_view reason = failure.what();
        if (reason.starts_with(replay.prefix())) reason.remove_prefix(replay.prefix().size());
        throw Error(std::string(reason) + "; a recording would hide that");
    }
    return recording;
}

Outcome run_record(const Settings& settings, const RunOptions& options, const FileSource& source) {
    const CgroupPath slice = CgroupPath::from_name(settings.slice, {"--slice"});
    Recording recording;
    source.settle([&] { recording = record_once(source, settings, slice); });
    if (options["names"] != "yes") recording = without_vm_names(std::move(recording));
    return {as_json(recording)};
}

}  // namespace

const Command record_command{"record", "print a recording of the host, for --root", "json", record_options,
                             run_record};

}  // namespace sliceprobe

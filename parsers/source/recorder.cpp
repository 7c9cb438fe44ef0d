#include "parsers/source/recorder.hpp"

#include "model/host/applied.hpp"
#include "parsers/cgroup/tree.hpp"
#include "parsers/partition/layout.hpp"
#include "parsers/source/recording.hpp"
#include "parsers/source/tracing_source.hpp"
#include "parsers/systemd/unit_file.hpp"

namespace sliceprobe {
namespace {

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

// So that the recording also answers for another --slice.
void copy_to_other_slices(const TracingSource& tracer, const Hierarchy& hierarchy,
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

Recording record_once(const FileSource& source, const CgroupPath& slice,
                      const std::vector<Reading>& readings) {
    TracingSource tracer(source);
    const File online = tracer.require("/sys/devices/system/cpu/online");
    const CgroupTree tree = read_cgroup_tree(source);
    auto slices = tree.known_slices(source, slice);

    // A slice that is stopped, or that lacks a controller, leaves some files unasked. A few others ask for
    // them.
    constexpr std::size_t most_samples = 4;
    std::vector<CgroupPath> samples(slices.begin(), slices.begin() + std::min(slices.size(), most_samples));
    std::erase(samples, slice);
    samples.push_back(slice);
    // A host that the probe refuses is the one most worth recording.
    std::vector<std::pair<const Reading*, Error>> failures;
    for (const auto& sample : samples) {
        for (const auto& reading : readings) {
            const auto failure = failure_of([&] { reading(tracer, sample); });
            if (failure && sample == slice) failures.emplace_back(&reading, *failure);
        }
    }
    keep_file([&] { read_unit_files(tracer, std::string(default_vm_slice)); });
    keep_file([&] { tracer.read(std::string(Applied::file)); });
    record_layouts(tracer);

    slices.push_back(slice);
    std::string mounts;
    for (const auto& hierarchy : tree.all()) {
        tracer.has_folder(hierarchy.mount.point);
        copy_to_other_slices(tracer, hierarchy, slices);
        mounts += mountinfo_line(hierarchy.mount);
    }
    if (source.require(online.path).text != online.text) {
        throw Changed(online.place(), "keeps changing while the host is read");
    }

    // Other mounts name disks, servers and containers.
    Recording recording = std::move(tracer).recording();
    recording.files.erase("/proc/mounts");
    recording.files.erase("/proc/self/mountinfo");
    if (!mounts.empty()) recording.files["/proc/self/mountinfo"] = mounts;
    if (failures.empty()) return recording;
    const RecordingSource replay(recording, "recording");
    for (const auto& failure : failures) {
        if (failure_of([&] { (*failure.first)(replay, slice); })) continue;
        std::string_view reason = failure.second.what();
        if (reason.starts_with(replay.prefix())) reason.remove_prefix(replay.prefix().size());
        throw Error(std::string(reason) + "; a recording would hide that");
    }
    return recording;
}

}  // namespace

Recording record_host(const FileSource& source, const CgroupPath& slice,
                      const std::vector<Reading>& readings) {
    Recording recording;
    source.settle([&] { recording = record_once(source, slice, readings); });
    return recording;
}

}  // namespace sliceprobe

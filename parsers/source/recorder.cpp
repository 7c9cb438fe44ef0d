#include "parsers/source/recorder.hpp"

#include <fmt/format.h>

#include <utility>

#include "parsers/cgroup/controllers.hpp"
#include "parsers/systemd/unit_file.hpp"

namespace sliceprobe {
namespace {

class Recorder {
public:
    explicit Recorder(const FileSource& source) : source_(source) {}

    Recording record(const CgroupPath& slice) && {
        const File online = source_.require("/sys/devices/system/cpu/online");
        copy("/proc", {"meminfo"});
        record_cpus();
        record_nodes();
        record_cgroups(slice);
        record_unit();
        if (source_.require(online.path).text != online.text) {
            throw Changed(online.place(), "keeps changing while the host is read");
        }
        return std::move(recording_);
    }

private:
    void copy(const std::string& folder, std::initializer_list<std::string_view> names) {
        for (const auto name : names) {
            if (auto file = source_.read(fmt::format("{}/{}", folder, name))) {
                recording_.files[file->path] = std::move(file->text);
            }
        }
    }

    std::vector<std::string> folders_in(const std::string& folder, std::string_view prefix) const {
        std::vector<std::string> paths;
        for (const auto& name : source_.list(folder, Entries::folders)) {
            if (name.starts_with(prefix)) paths.push_back(fmt::format("{}/{}", folder, name));
        }
        return paths;
    }

    void keep_if_bare(const std::string& folder) {
        const auto next = recording_.files.lower_bound(folder + '/');
        if (next == recording_.files.end() || !next->first.starts_with(folder + '/')) {
            recording_.folders.insert(folder);
        }
    }

    void record_cpus() {
        const std::string cpus = "/sys/devices/system/cpu";
        copy(cpus, {"online", "present", "isolated"});
        for (const auto& cpu : folders_in(cpus, "cpu")) {
            copy(cpu, {"topology/core_id", "topology/thread_siblings_list"});
            if (!recording_.files.contains(cpu + "/topology/thread_siblings_list")) {
                copy(cpu, {"topology/core_cpus_list"});
            }
        }
    }

    void record_pools(const std::string& folder) {
        for (const auto& pool : folders_in(folder, "hugepages-")) {
            copy(pool, {"nr_hugepages", "free_hugepages"});
            keep_if_bare(pool);
        }
    }

    void record_nodes() {
        const std::string folder = "/sys/devices/system/node";
        copy(folder, {"online"});
        const auto nodes = folders_in(folder, "node");
        for (const auto& node : nodes) {
            copy(node, {"cpulist", "meminfo", "distance"});
            record_pools(node + "/hugepages");
            keep_if_bare(node);
        }
        if (nodes.empty()) record_pools("/sys/kernel/mm/hugepages");
    }

    void record_cgroup(const std::string& folder) {
        for (const auto& name : source_.list(folder, Entries::files)) {
            if (!is_controller_file(name)) continue;
            if (auto file = source_.read_in(folder, name))
                recording_.files[file->path] = std::move(file->text);
        }
        keep_if_bare(folder);
    }

    void record_cgroups(const CgroupPath& slice) {
        const CgroupTree tree = read_cgroup_tree(source_);
        const auto slices = tree.known_slices(source_, slice);
        for (const auto& hierarchy : tree.all()) {
            recording_.files["/proc/self/mountinfo"] += mountinfo_line(hierarchy.mount);
            for (const auto& level :
                 hierarchy.levels(source_, hierarchy.top.holds(slice) ? slice : hierarchy.top)) {
                record_cgroup(level.folder);
            }
            for (const auto& other : slices) {
                if (const auto folder = hierarchy.find(source_, other)) record_cgroup(*folder);
            }
        }
    }

    // Descriptions and comments can name the host. Blank lines keep each setting on its line number.
    void record_unit() {
        for (const auto& file : read_unit_files(source_, std::string(default_vm_slice))) {
            std::string text = "[Slice]";
            std::size_t line = 1;
            for (const auto& assignment : parse_unit_assignments(file)) {
                text.append(assignment.line - std::exchange(line, assignment.line), '\n');
                text += fmt::format("{}={}", assignment.key, assignment.value);
            }
            recording_.files[file.path] = text + '\n';
        }
    }

    const FileSource& source_;
    Recording recording_;
};

}  // namespace

Recording record_host(const FileSource& source, const CgroupPath& slice) {
    Recording recording;
    source.settle([&] { recording = Recorder(source).record(slice); });
    return recording;
}

}  // namespace sliceprobe

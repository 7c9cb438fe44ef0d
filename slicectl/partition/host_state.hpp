#pragma once

#include <map>
#include <optional>
#include <string>

namespace sliceprobe {

/// Values by path. A file of ours that is absent, or a kernel file that is not there, has none.
using PathValues = std::map<std::string, std::optional<std::string>>;

/// Without the line's end.
std::optional<std::string> read_knob(const std::string& path);
/// Whether the kernel took it. `errno` says why not.
bool write_knob(const std::string& path, const std::string& value);
/// The same where it differs. The kernel cannot empty a cpuset that has processes, so that gets all there is.
bool restore_knob(const std::string& path, const std::string& value);

/// Writes the files that have a text, and removes the others with the folders that this empties.
void put_files(const PathValues& files);
/// The files that an earlier `apply` or `plan --output` has left, as they stand.
PathValues our_files();

/// What the host had before `apply` first changed each thing, for `--undo`. Interrupts and pools start
/// afresh at each boot, so their values are kept under /run, and the cgroups' beside the record.
class Found {
public:
    Found();

    const std::map<std::string, std::string>& values() const { return values_; }
    /// The first value for a path stays.
    void note(const std::string& path, const std::string& value) { values_.emplace(path, value); }
    void drop(const std::string& path) { values_.erase(path); }
    /// With no value left, it leaves no file.
    void save() const;

private:
    std::map<std::string, std::string> values_;
};

constexpr const char* cgroup_root = "/sys/fs/cgroup/";

}  // namespace sliceprobe

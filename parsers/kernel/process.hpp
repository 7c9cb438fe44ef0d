#pragma once

#include <sys/types.h>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/id_set.hpp"
#include "model/host/cgroup_path.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

/// Names one process until the host reboots. The id alone would not, since the kernel reuses it.
struct ProcessId {
    pid_t pid = 0;
    std::uint64_t started = 0;  ///< Ticks since boot.

    /// `slicectl-PID-STARTED`: the name of its cgroup and of its claim.
    std::string tag() const;
    static std::optional<ProcessId> from_tag(std::string_view tag);
};

struct ProcessStatus {
    ProcessId id;
    bool ended = false;  ///< A zombie with no thread left.
    bool asleep = false;
    bool kernel_thread = false;
    bool immovable = false;  ///< The kernel lets nobody set its CPUs.
};

ProcessStatus parse_process_status(const File& stat);

/// What `status` says of a process or a thread.
struct TaskFacts {
    std::string name;
    std::optional<CpuSet> cpus;
    Bytes hugepages;
};

/// One line of `/proc/PID/cgroup`.
struct Membership {
    std::string controllers;  ///< Empty on v2.
    CgroupPath path;
};

/// The files of a process, or of one of its threads. Every answer is empty where it has gone, or is hidden
/// from this user. A recording keeps only what the answers are made of.
class Task {
public:
    Task(const FileSource& source, pid_t pid);
    Task thread(pid_t id) const;

    /// A recording keeps what `redact` returns. Without `redact` it keeps an empty file.
    std::optional<File> read(std::string_view name,
                             const std::function<std::string(const File&)>& redact = {}) const;
    static std::string whole(const File& file) { return file.text; }

    std::optional<ProcessStatus> status() const;
    std::optional<TaskFacts> facts() const;
    std::vector<Membership> cgroups() const;
    std::vector<pid_t> threads() const;

    /// Takes all its files out of a recording, or only one such as `/status`.
    void forget(const char* file = "") const { source_->forget(folder_ + file); }

private:
    const FileSource* source_;
    std::string folder_;
};

std::vector<pid_t> list_processes(const FileSource& source);

/// The ids in a file such as `cgroup.procs`.
std::vector<pid_t> parse_pids(const File& file);

}  // namespace sliceprobe

#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "parsers/source/file_source.hpp"

namespace sliceprobe {

/// One process for as long as the host is up: its id alone can be given out again.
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
};

ProcessStatus parse_process_status(const File& stat);

/// One of `/proc/PID`'s files. Empty where the process has gone or is hidden from this user.
std::optional<File> read_process_file(pid_t pid, std::string_view name);
std::optional<ProcessStatus> read_process_status(pid_t pid);
std::vector<pid_t> list_processes();

ProcessId this_process();
bool is_running(const ProcessId& process);

}  // namespace sliceprobe

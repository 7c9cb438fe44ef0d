#include "slicectl/system/self.hpp"

#include <cerrno>
#include <csignal>

#include "parsers/source/folder_source.hpp"

namespace sliceprobe {

const FileSource& live_host() {
    static const FolderSource host("/");
    return host;
}

ProcessId this_process() {
    return parse_process_status(live_host().require("/proc/self/stat")).id;
}

bool is_running(const FileSource& host, const ProcessId& process) {
    if (const auto status = Task(host, process.pid).status())
        return status->id.started == process.started && !status->ended;
    // Under hidepid= another user's process has no files, but a signal still finds it.
    return host.is_live() && (::kill(process.pid, 0) == 0 || errno == EPERM);
}

}  // namespace sliceprobe

#pragma once

#include "parsers/kernel/process.hpp"
#include "parsers/source/folder_source.hpp"

namespace sliceprobe {

/// The files of the machine that this program runs on.
inline const FileSource& live_host() {
    static const FolderSource host("/");
    return host;
}

inline ProcessId this_process() {
    return parse_process_status(live_host().require("/proc/self/stat")).id;
}

}  // namespace sliceprobe

#include "slicectl/system/self.hpp"

#include "parsers/source/folder_source.hpp"

namespace sliceprobe {

const FileSource& live_host() {
    static const FolderSource host("/");
    return host;
}

ProcessId this_process() {
    return parse_process_status(live_host().require("/proc/self/stat")).id;
}

}  // namespace sliceprobe

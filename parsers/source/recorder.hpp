#pragma once

#include "model/host/cgroup_path.hpp"
#include "model/host/recording.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

/// Copies what any subcommand reads, for `slice` and for every systemd slice, and nothing that names the
/// host or a VM. Values are not parsed, so a host that the probe refuses can still be recorded.
Recording record_host(const FileSource& source, const CgroupPath& slice);

}  // namespace sliceprobe

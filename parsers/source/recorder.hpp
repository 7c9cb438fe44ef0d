#pragma once

#include <functional>

#include "model/host/cgroup_path.hpp"
#include "model/host/recording.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

/// Reads a host for one slice. It may fail: what it read until then makes the recording fail alike.
using Reading = std::function<void(const FileSource& source, const CgroupPath& slice)>;

/// Keeps whatever `readings` read for `slice`, and the same cgroup files for every other slice. Throws
/// where the recording would replay as a host with fewer limits, as when this user may not read one.
Recording record_host(const FileSource& source, const CgroupPath& slice,
                      const std::vector<Reading>& readings);

}  // namespace sliceprobe

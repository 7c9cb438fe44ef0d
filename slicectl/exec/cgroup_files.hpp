#pragma once

#include <string>
#include <vector>

#include "parsers/source/file_source.hpp"

namespace sliceprobe {

/// Those of a file such as `cgroup.controllers` or `cgroup.procs`. None where its cgroup has gone.
std::vector<std::string> words_in(const FileSource& source, const std::string& path);

bool lists_cpuset(const FileSource& source, const std::string& path);

/// To a file of the live host's cgroups.
void write_setting(const std::string& path, const std::string& value);

}  // namespace sliceprobe

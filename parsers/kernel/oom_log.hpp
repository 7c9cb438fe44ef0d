#pragma once

#include "model/host/surroundings.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

/// The kernel has written one line for each kill since 4.19, which starts `oom-kill:constraint=`.
std::vector<OomKill> parse_oom_kills(std::string_view log);

/// None but on the live host, and for a user who may read the kernel's log. It leaves the log as it is.
std::vector<OomKill> read_oom_kills(const FileSource& source);

}  // namespace sliceprobe

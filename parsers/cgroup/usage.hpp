#pragma once

#include <chrono>

#include "model/capacity/usage.hpp"
#include "model/host/host.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

// An absent slice uses nothing. One that no controller counts gets its nearest ancestor's use, and the
// root's use is the host's.

MemoryUse read_memory_use(const FileSource& source, const Host& host);

/// Reads the slice's CPU time twice, `interval` apart.
CpuSample sample_cpu(const FileSource& source, const Slice& slice, std::chrono::milliseconds interval);

}  // namespace sliceprobe

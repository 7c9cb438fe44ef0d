#pragma once

#include <map>

#include "model/host/topology.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

Topology read_topology(const FileSource& source);
CpuSet read_online_cpus(const FileSource& source);

/// By page size: the free hugepages that a process has mapped and has yet to touch.
std::map<Bytes, std::uint64_t> read_reserved_pages(const FileSource& source, const Topology& topology);

}  // namespace sliceprobe

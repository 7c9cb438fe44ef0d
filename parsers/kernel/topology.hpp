#pragma once

#include <map>

#include "model/host/topology.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

Topology read_topology(const FileSource& source);
CpuSet read_online_cpus(const FileSource& source);

/// By page size.
std::map<Bytes, PagePromises> read_page_promises(const FileSource& source, const Topology& topology);

}  // namespace sliceprobe

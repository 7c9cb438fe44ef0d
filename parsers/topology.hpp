#pragma once

#include "model/topology.hpp"
#include "parsers/file_source.hpp"

namespace sliceprobe {

Topology read_topology(const FileSource& source);
CpuSet read_online_cpus(const FileSource& source);

}  // namespace sliceprobe

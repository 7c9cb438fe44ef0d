#pragma once

#include "model/host/topology.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

Topology read_topology(const FileSource& source);
CpuSet read_online_cpus(const FileSource& source);

}  // namespace sliceprobe

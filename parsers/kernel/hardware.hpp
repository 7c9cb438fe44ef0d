#pragma once

#include "model/host/hardware.hpp"
#include "model/host/topology.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

Hardware read_hardware(const FileSource& source, const Topology& topology);

}  // namespace sliceprobe

#pragma once

#include "model/host/host.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

/// Fills `kernel` and `zfs_floor`. `host` must have its VMs.
void read_kernel_memory(const FileSource& source, const Host& host, Neighbourhood& found);

/// The memory of each node that the kernel must stay free to move, so that no device can pin it.
NodeBytes read_movable_memory(const FileSource& source, const Topology& topology);

}  // namespace sliceprobe

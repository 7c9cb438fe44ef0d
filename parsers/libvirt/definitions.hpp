#pragma once

#include "model/host/definitions.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

/// libvirt's defined domains. A file that cannot be read becomes one of `Definitions::troubles`. They hold
/// names, disks and passwords, so a recording keeps none.
Definitions read_definitions(const FileSource& source);

/// From libvirt's record of a running domain: the pins of the vCPUs that are not plugged in. The kernel shows
/// the others. None where it has no such pin.
std::optional<Definition> parse_unplugged_vcpus(File status);

}  // namespace sliceprobe

#pragma once

#include "model/host/definitions.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

/// libvirt's defined domains. A file that cannot be read becomes one of `Definitions::troubles`. They hold
/// names, disks and passwords, so a recording keeps none.
Definitions read_definitions(const FileSource& source);

/// The pins of a running domain's unplugged vCPUs, which only libvirt's record shows. None if it has none.
std::optional<Definition> parse_unplugged_vcpus(File status);

}  // namespace sliceprobe

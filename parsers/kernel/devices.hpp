#pragma once

#include "model/host/hardware.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

/// The network interfaces, block devices and PCI functions that lead to hardware, through bonds, VLANs,
/// bridges, md and device-mapper. A recording keeps no name that holds an address, a serial number or a VM.
std::vector<Device> read_devices(const FileSource& source);

}  // namespace sliceprobe

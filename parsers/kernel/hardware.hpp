#pragma once

#include <span>

#include "model/host/hardware.hpp"
#include "model/host/topology.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

Hardware read_hardware(const FileSource& source, const Topology& topology);

/// The network interfaces, block devices and PCI functions that lead to hardware, through bonds, VLANs,
/// bridges, md and device-mapper. A recording keeps no name that holds an address, a serial number or a VM.
std::vector<Device> read_devices(const FileSource& source);

/// The address space that these PCI devices map into a guest. Each is named as `0000:41:00.0`.
Bytes read_pci_windows(const FileSource& source, std::span<const std::string> addresses);

}  // namespace sliceprobe

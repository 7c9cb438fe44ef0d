#pragma once

#include <span>

#include "base/bytes.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

/// The address space that these PCI devices map into a guest. Each is named as `0000:41:00.0`.
Bytes read_pci_windows(const FileSource& source, std::span<const std::string> addresses);

}  // namespace sliceprobe

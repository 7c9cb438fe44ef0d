#pragma once

#include "model/host/guest.hpp"
#include "parsers/xml.hpp"

namespace sliceprobe {

/// The memory that a `<domain>` declares.
DeclaredMemory parse_guest_memory(pugi::xml_node domain, const File& file);

/// Whether it has a VFIO or vDPA device, which pins the whole guest.
bool pins_memory(pugi::xml_node domain);

/// Whether QEMU makes all of the guest resident at the start, and keeps it so.
bool takes_all_at_start(pugi::xml_node domain);

}  // namespace sliceprobe

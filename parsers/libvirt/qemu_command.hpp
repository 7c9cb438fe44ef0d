#pragma once

#include <optional>
#include <string>

#include "base/file.hpp"
#include "model/host/guest.hpp"

namespace sliceprobe {

/// The little that is taken from QEMU's command line. The rest can hold secrets, and no message quotes it.
struct QemuCommand {
    std::string name;
    std::optional<Bytes> memory;    ///< The guest's size at the start. A balloon does not show here.
    std::vector<MemoryPart> parts;  ///< Of that size. Empty where none is bound to nodes.
    Bytes most_memory;              ///< What it may be given while it runs, where that is more.
    unsigned vcpus = 1;
    bool is_qemu = false;                  ///< By the program's name.
    bool shares_memory = false;            ///< All of the guest is in shared memory, as virtiofs needs it.
    bool pins_memory = false;              ///< It has a VFIO or vDPA device.
    std::vector<std::string> pci_devices;  ///< The addresses of those that are passed through.

    /// A command line that says this and no more.
    std::string text() const;
};

/// `text` is that of `/proc/PID/cmdline`.
QemuCommand parse_qemu_command(std::string_view text);

}  // namespace sliceprobe

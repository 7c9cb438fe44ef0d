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

    /// A command line that says this and no more.
    std::string text() const;
};

/// `text` is that of `/proc/PID/cmdline`.
QemuCommand parse_qemu_command(std::string_view text);

}  // namespace sliceprobe

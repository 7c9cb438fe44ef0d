#pragma once

#include <optional>
#include <string>

#include "base/bytes.hpp"
#include "base/file.hpp"

namespace sliceprobe {

/// The little that is taken from QEMU's command line. The rest can hold secrets, and no message quotes it.
struct QemuCommand {
    std::string name;
    std::optional<Bytes> memory;  ///< With its memory modules.
    unsigned vcpus = 1;

    /// A command line that says this and no more.
    std::string text() const;
};

/// `text` is that of `/proc/PID/cmdline`.
QemuCommand parse_qemu_command(std::string_view text);

}  // namespace sliceprobe

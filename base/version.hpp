#pragma once

#include <string>
#include <string_view>

namespace sliceprobe {

/// `1.1.0`, or `1.1.0 (631938d)` where the build knew its commit.
std::string_view version();

/// What `--version` prints.
inline std::string version_line(std::string_view program) {
    return std::string(program).append(" (sliceprobe) ").append(version()).append("\n");
}

}  // namespace sliceprobe

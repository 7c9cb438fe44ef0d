#pragma once

#include <chrono>

namespace sliceprobe {

inline std::chrono::sys_seconds seconds_now() {
    return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
}

}  // namespace sliceprobe

#pragma once

#include <chrono>
#include <string>

#include "base/descriptor.hpp"

namespace sliceprobe {

/// Waits until no other run of `command` holds a file or a folder, and holds it while the result lives.
/// It creates an absent file.
Descriptor lock_for(std::string_view command, const std::string& path, std::chrono::milliseconds patience);

}  // namespace sliceprobe

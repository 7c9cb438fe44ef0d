#pragma once

#include <string>
#include <string_view>

namespace sliceprobe {

/// The settings without the line that release 1.0 shipped, which kept state under a guessable name in a
/// shared folder, and without its comment. Every other byte stays.
std::string without_shipped_state(std::string_view settings);

}  // namespace sliceprobe

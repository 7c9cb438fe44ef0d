#pragma once

#include <string>
#include <string_view>

namespace sliceprobe {

/// Sixteen hexadecimal digits that tell texts apart, and stay the same in every release. Not for secrets.
std::string digest_of(std::string_view text);

}  // namespace sliceprobe

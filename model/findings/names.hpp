#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"

namespace sliceprobe {

/// The value of `--ignore`: names between commas or spaces, in any letter case. Refuses an unknown one.
std::vector<std::string> parse_finding_names(std::string_view text, const Place& place);

}  // namespace sliceprobe

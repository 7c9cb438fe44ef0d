#pragma once

#include <string>
#include <string_view>

namespace sliceprobe {

/// What the stock probes printed, less the attributes that the probe prints itself.
std::string without_replaced_lines(std::string_view stock);

}  // namespace sliceprobe

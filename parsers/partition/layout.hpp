#pragma once

#include "base/file.hpp"
#include "model/partition/layout.hpp"

namespace sliceprobe {

constexpr const char* default_layout_file = "/etc/sliceprobe/layout.conf";
constexpr std::size_t layout_size_limit = mebibyte;

Layout parse_layout(const File& file);

}  // namespace sliceprobe

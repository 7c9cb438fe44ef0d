#pragma once

#include "base/file.hpp"
#include "model/partition/layout.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

constexpr const char* default_layout_file = "/etc/sliceprobe/layout.conf";
constexpr std::size_t layout_size_limit = mebibyte;

Layout parse_layout(const File& file);

/// Gives a recording the host's layout and the applied copy, without their comments.
void record_layouts(const FileSource& source);

}  // namespace sliceprobe

#pragma once

#include "model/host/applied.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

Applied parse_applied(const File& file);

/// None on a host where no layout is applied. A damaged record is an error.
std::optional<Applied> read_applied(const FileSource& source);

}  // namespace sliceprobe

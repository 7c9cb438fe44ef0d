#pragma once

#include "model/host/services.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

/// A file that cannot be read becomes one of `Services::troubles`.
Services read_services(const FileSource& source);

}  // namespace sliceprobe

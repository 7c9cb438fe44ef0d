#pragma once

#include "model/host/hook.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

/// A hook that this user cannot see counts as absent.
Hook read_hook(const FileSource& source);

}  // namespace sliceprobe

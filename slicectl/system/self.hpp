#pragma once

#include "parsers/kernel/process.hpp"

namespace sliceprobe {

/// The files of the machine that this program runs on.
const FileSource& live_host();

ProcessId this_process();

}  // namespace sliceprobe

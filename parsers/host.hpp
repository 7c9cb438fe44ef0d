#pragma once

#include "model/host/host.hpp"
#include "model/host/surroundings.hpp"
#include "model/settings.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

// Each of these reads again while the host changes under it, and gives up with an error.

Host read_host(const FileSource& source, const std::string& slice, bool with_vms = false);
/// With all else that the report needs under these settings.
Host read_host(const FileSource& source, const Settings& settings);
Surroundings read_surroundings(const FileSource& source, const Host& host);

}  // namespace sliceprobe

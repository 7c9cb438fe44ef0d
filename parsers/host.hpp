#pragma once

#include "model/host/host.hpp"
#include "model/host/surroundings.hpp"
#include "model/settings.hpp"
#include "parsers/source/file_source.hpp"

namespace sliceprobe {

/// A record that cannot be read becomes `Host::applied_trouble`.
void read_layout_record(const FileSource& source, Host& host);

// Each of these reads again while the host changes under it, and gives up with an error.

/// `for_offer` adds the VMs, their neighbours and the hook.
Host read_host(const FileSource& source, const std::string& slice, bool for_offer = false);
/// With all else that the report needs under these settings.
Host read_host(const FileSource& source, const Settings& settings);
Surroundings read_surroundings(const FileSource& source, const Host& host);

}  // namespace sliceprobe

#pragma once

#include "model/facts/facts.hpp"
#include "model/oned/hold.hpp"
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
/// All but the capacity, which depends on what the caller makes of `policy`.
Facts read_host_and_surroundings(const FileSource& source, const std::string& slice, const Policy& policy,
                                 const std::string& settings_file = {});

/// Of the surroundings, only what the findings about harm to a VM need. The fleet's report carries those.
Surroundings read_what_can_harm(const FileSource& source, const Host& host);

/// Gives a host what the fleet's probe remembers.
void take_memory(const Memory& memory, std::chrono::sys_seconds now, Host& host);

}  // namespace sliceprobe

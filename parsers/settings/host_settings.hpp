#pragma once

#include <optional>

#include "model/settings.hpp"
#include "parsers/settings/settings_file.hpp"

namespace sliceprobe {

constexpr const char* host_settings_file = "/etc/sliceprobe/sliceprobe.conf";

/// What a command that is run by hand gets from a settings file.
struct Configured {
    Settings settings;
    RunOptions options;
    std::vector<std::string> retired;  ///< What to say of the lines that no longer have an effect.
};

/// The hook goes on with the sound lines, so that a typo does not turn it off.
enum class OnFault { refuse, go_on };

/// It refuses a mistake in any section, so that the mistake shows on the first host that is tried. Without a
/// `host` here or in the file, the machine's own name selects the sections.
Configured read_settings(const std::string& path, const std::optional<std::string>& host,
                         OnFault on_fault = OnFault::refuse);

/// The same from this machine's own file, if it has one.
Configured read_host_settings(const std::optional<std::string>& host, OnFault on_fault = OnFault::refuse);

}  // namespace sliceprobe

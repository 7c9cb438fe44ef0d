#pragma once

#include "base/command_line.hpp"
#include "parsers/settings/host_settings.hpp"
#include "probe/commands.hpp"

namespace sliceprobe {

CommandLine parse_command_line(const std::vector<std::string>& arguments);

const Command& command_of(const CommandLine& line);

/// The defaults, then the settings file, then the command line.
Configured configured_for(const CommandLine& line, const Command& command);

std::string help_text();

}  // namespace sliceprobe

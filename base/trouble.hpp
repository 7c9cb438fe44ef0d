#pragma once

#include <exception>
#include <string>
#include <vector>

namespace sliceprobe {

/// Whether `--format nagios` is among the arguments, even if the others cannot be parsed.
bool asks_for_nagios(const std::vector<std::string>& arguments);

/// Says what went wrong, and returns the exit status: 2, or 3 where Nagios reads standard output.
int report_trouble(std::string_view program, const std::exception& error, bool for_nagios);

}  // namespace sliceprobe

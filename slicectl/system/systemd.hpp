#pragma once

#include <map>
#include <string>
#include <vector>

namespace sliceprobe {

bool systemd_runs();

/// Runs `systemctl` with these arguments, and throws what it says if it fails.
std::string systemctl(std::vector<std::string> arguments);

/// What `systemctl show` says of a unit. `names` have commas between them.
std::map<std::string, std::string> unit_properties(const std::string& unit, const std::string& names);

}  // namespace sliceprobe

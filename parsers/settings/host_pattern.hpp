#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"

namespace sliceprobe {

/// Refuses what looks like a pattern in some other notation, since it would silently match nothing.
void check_host_pattern(std::string_view pattern, const Place& place);

/// With `*`, `?` and `[0-9]`, in any letter case.
bool host_matches(const std::string& pattern, const std::string& host);

/// Patterns that together match each host that an unreadable header could mean.
std::vector<std::string> hosts_it_could_mean(std::string_view header);

}  // namespace sliceprobe

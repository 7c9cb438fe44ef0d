#pragma once

#include <string>
#include <vector>

#include "base/file.hpp"

namespace sliceprobe {

/// One `key = value` of a settings file.
struct Setting {
    std::string hosts;  ///< The pattern of its `[host NAME]` section. Empty at the top.
    std::string key;    ///< In lower case, with dashes.
    std::string value;
    std::size_t line = 0;

    bool applies_to(const std::string& host) const;
};

/// In the file's order, in which a later setting overrides an earlier one.
std::vector<Setting> parse_settings(const File& file);

}  // namespace sliceprobe

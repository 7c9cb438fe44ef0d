#pragma once

#include <span>

#include "base/command_line.hpp"
#include "model/settings.hpp"

namespace sliceprobe {

/// An option of the probe, which is also a key of the settings file.
struct Key {
    OptionSpec spec;
    /// Gets an empty text for a flag, and the values of a repeated option with commas between them.
    void (*set)(Settings& settings, const std::string& text, const Place& place);
    /// The commands on whose line it may be typed, such as "check vms". Null for all of them.
    const char* only_for = nullptr;
    bool is_path = false;
    /// Refuses what `set` would, where `set` is too slow to try on each line of a file.
    void (*check)(const std::string& text, const Place& place) = nullptr;
};

std::span<const Key> setting_keys();

/// What to use in place of a key that no longer exists. Empty for any other name.
std::string_view successor_of(std::string_view key);

Format parse_format(std::string_view text, const Place& place);

}  // namespace sliceprobe

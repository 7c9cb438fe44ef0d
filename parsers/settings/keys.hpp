#pragma once

#include <span>

#include "base/command_line.hpp"
#include "model/settings.hpp"

namespace sliceprobe {

/// A key of the settings file, which is also an option of the probe.
struct Key {
    OptionSpec spec;
    /// Gets an empty text for a flag, and the values of a repeated option with commas between them.
    /// Null for a key that stands for a command's own option.
    void (*set)(Settings& settings, const std::string& text, const Place& place) = nullptr;
    bool is_path = false;
    /// Refuses what `set` would, where `set` is too slow to try on each line of a file.
    void (*check)(const std::string& text, const Place& place) = nullptr;
};

/// The keys of a host's policy.
std::span<const Key> policy_keys();

/// One of those, or one that stands for a command's own option. Null for any other name.
const Key* find_key(std::string_view name);

enum class SettingsRole { fleet, host };

/// Why a key has no effect in a file of this kind. Empty if it has one.
std::string_view why_idle(const Key& key, SettingsRole role);

/// What to use in place of a key that no longer exists. Empty for any other name.
std::string_view successor_of(std::string_view key);

}  // namespace sliceprobe

#pragma once

#include <optional>
#include <string>

namespace sliceprobe {

/// `$XDG_STATE_HOME/sliceprobe`, or `~/.local/state/sliceprobe`. None for a user without a home.
std::optional<std::string> private_path();

/// That folder, made if need be. None where this user cannot have it to themselves.
std::optional<std::string> private_folder();

}  // namespace sliceprobe

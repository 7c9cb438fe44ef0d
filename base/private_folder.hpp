#pragma once

#include <optional>
#include <string>

namespace sliceprobe {

/// `$XDG_STATE_HOME/sliceprobe`, or `~/.local/state/sliceprobe`, made if need be. None where this user
/// cannot have it to themselves.
std::optional<std::string> private_folder();

}  // namespace sliceprobe

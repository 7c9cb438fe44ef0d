#pragma once

#include "base/file.hpp"
#include "model/oned/confirmation.hpp"

namespace sliceprobe {

/// Whether a token is plain enough to go into a file, a template and a command line.
bool is_token(std::string_view text);

// Text that cannot be read confirms nothing, and remembers nothing.
Confirmation parse_confirmation(std::string_view text);
std::optional<Trust> parse_trust(std::string_view text);

}  // namespace sliceprobe

#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

namespace sliceprobe {

/// Puts a new file at `path` in one step, so that a reader or a crash finds the old one or the new one.
/// A link in its place is replaced, not followed.
void replace_file(const std::string& path, std::string_view text, mode_t mode);

/// Whether `name` is that of a draft, which only a killed `replace_file` leaves behind.
bool is_draft(std::string_view name);

}  // namespace sliceprobe

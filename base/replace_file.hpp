#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

namespace sliceprobe {

/// Puts a new file at `path` in one step, so that a reader or a crash finds the old one or the new one.
/// It is on disk when this returns. A link in its place is replaced, not followed. The file is drafted
/// beside it, or in the folder `drafts`, which must be on the same mount.
void replace_file(const std::string& path, std::string_view text, mode_t mode,
                  const std::string& drafts = {});

/// Makes the creation, renaming or removal of `path` outlast a power cut.
void sync_folder_of(const std::string& path);

/// Whether `name` is that of a draft, which only a killed `replace_file` leaves behind.
bool is_draft(std::string_view name);

}  // namespace sliceprobe

#pragma once

#include <string>
#include <string_view>

#include "model/oned/remotes.hpp"

namespace sliceprobe {

/// Whether the tree has our files, and they are this user's. Root must not write through the links of the
/// tree's owner.
bool owns_our_files(const Remotes& remotes);

/// A file that vanishes from the tree fails a copy that is under way. So files are drafted in the folder
/// above it, or where that cannot be, in our own folder, in which the probes' runner does not look.
std::string drafts_folder(const Remotes& remotes);

/// Writes one line. A file that shrinks fails such a copy too, which puts a host in ERROR. So the file is
/// written in place, and a shorter text is padded.
void overwrite_in_tree(const std::string& path, std::string text);

/// A value of oned.conf, as oned writes it beside the tree at each start. Empty if it has none.
std::string oned_setting(const Remotes& remotes, std::string_view name);

}  // namespace sliceprobe

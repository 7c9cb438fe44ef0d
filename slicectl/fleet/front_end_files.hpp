#pragma once

#include <string>
#include <string_view>

#include "model/oned/remotes.hpp"

namespace sliceprobe {

/// Whether the tree has our files, and they are this user's. Root must not write through the links of the
/// tree's owner.
bool owns_our_files(const Remotes& remotes);

/// A file that vanishes from the tree fails a copy that is under way, so drafts go into the folder above the
/// tree. If that folder cannot take them, they go into our own folder, in which the probes' runner does not
/// look.
std::string drafts_folder(const Remotes& remotes);

/// The text of a file that holds one line. Empty if it is absent.
std::string line_in(const std::string& path);

/// Where the hosts have their copies of the tree.
Remotes remotes_on_hosts(const Remotes& remotes);

/// A value of oned.conf, as oned writes it beside the tree at each start. Empty if it has none.
std::string oned_setting(const Remotes& remotes, std::string_view name);

}  // namespace sliceprobe

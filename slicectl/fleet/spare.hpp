#pragma once

#include "slicectl/fleet/outlet.hpp"

namespace sliceprobe {

/// The files that we keep beside the tree. An upgrade of OpenNebula can replace the tree, and `onecfg
/// upgrade` puts back its `etc` folder as a backup has it.
struct Spare {
    explicit Spare(const Remotes& remotes);

    std::string settings;  ///< The path of their copy.
    std::string canary;
    std::string before;  ///< For the `ListsOfBefore`.

    bool exists() const;
};

/// Gives such a file this text, or removes it. Where the folder cannot be written, we do without the file.
void keep_spare(const std::string& path, const std::optional<std::string>& text, const char* what,
                Outlet& outlet);

/// The copy of the settings, if the tree's are gone or onecfg has put back older ones.
std::optional<File> lost_settings(const Remotes& remotes);

/// Restores settings that are lost, and says so. Otherwise it brings their copy up to date.
void guard_settings(const Remotes& remotes, Outlet& outlet);

}  // namespace sliceprobe

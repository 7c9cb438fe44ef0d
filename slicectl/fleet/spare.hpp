#pragma once

#include "base/file.hpp"
#include "slicectl/change/change.hpp"
#include "slicectl/fleet/canary.hpp"
#include "slicectl/fleet/outlet.hpp"

namespace sliceprobe {

/// Copies of the settings and the canary, beside the tree. An upgrade of OpenNebula can replace the tree,
/// and `onecfg upgrade` puts back its `etc` folder as a backup has it. Where the folder above the tree cannot
/// be written, there are none.
class Spare {
public:
    explicit Spare(const Remotes& remotes);

    bool exists() const;
    /// The copy, if the tree's settings are gone or onecfg has put back older ones.
    std::optional<File> lost_settings() const;
    Canary canary() const;

    /// What makes the copies these. None takes a copy away.
    Changes changes_towards(const std::optional<std::string>& settings, const Canary& canary) const;
    /// The same for the `ListsOfBefore`.
    Changes changes_towards_lists(const std::optional<std::string>& text) const;
    const std::string& before_path() const { return before_; }
    const std::string& settings_path() const { return settings_; }

private:
    bool onecfg_has_reverted() const;

    Remotes remotes_;
    std::string settings_;
    std::string canary_;
    std::string before_;
};

/// Restores settings that are lost, and says so. Otherwise it brings their copy up to date.
void guard_settings(const Remotes& remotes, Outlet& outlet);

}  // namespace sliceprobe

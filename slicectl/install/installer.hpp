#pragma once

#include "slicectl/fleet/hand_kept.hpp"
#include "slicectl/fleet/outlet.hpp"
#include "slicectl/install/work.hpp"

namespace sliceprobe {

/// What the administrator has asked of the installer.
struct Choices {
    std::optional<Canary> canary;  ///< If this or the settings are not given, they stay as they are.
    std::optional<File> settings;
    bool refreshes = false;
    bool uninstalls = false;
    bool offline = false;  ///< It only changes files.
};

/// Puts the probe into a remotes tree, or takes it out, and keeps oned and the hosts in step with that.
/// A second run finishes what a failed or killed one began.
void run_installer(const Payload& payload, const Remotes& remotes, const Choices& choices,
                   const Onehost& oned, Outlet& outlet);

/// A row for each host: what oned has today, and what it would have with this payload and these settings.
/// It runs the new probe on the hosts of `canary` over SSH, and leaves nothing there.
std::string preview_of(const std::vector<OnedHost>& hosts, const Canary& canary, const SettingsFile& settings,
                       const Payload& payload, const ListsOfBefore& before);

/// Does `work` with the rights of the user who can change the tree, so that root follows none of that
/// user's links. `work` gets the path by which that user reaches the tree. Returns an exit status.
int as_owner_of(const Remotes& remotes, const std::function<void(const Remotes&)>& work);

}  // namespace sliceprobe

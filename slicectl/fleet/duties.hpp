#pragma once

#include "slicectl/fleet/fleet_settings.hpp"
#include "slicectl/fleet/outlet.hpp"

namespace sliceprobe {

// What the timer does after it has updated the reservations.

/// Delivers its confirmation, over SSH, to each host whose last report does not answer it. The confirmation
/// also goes into the tree, since each copy of the tree replaces what the host has.
void confirm(const std::vector<PlannedUpdate>& planned, const Remotes& remotes, const FleetSettings& settings,
             Outlet& outlet);

/// Sets `ONEDRS_BLOCKED` on the VMs of the closed ones among `hosts`, where their cluster uses OneDRS. It
/// takes that off any other VM that has it from us.
void block_drs_on_closed(const std::vector<OnedHost>& hosts, const Onehost& onehost, const Remotes& remotes,
                         Outlet& outlet);

/// The front-ends of a zone share oned's database, but not the tree. So each one's timer puts a digest of its
/// settings and its canary into the zone's template, where `status` compares them.
void announce_settings(const Remotes& remotes, const FleetSettings& settings, Outlet& outlet);
void withdraw_announcement(const Remotes& remotes, Outlet& outlet);

}  // namespace sliceprobe

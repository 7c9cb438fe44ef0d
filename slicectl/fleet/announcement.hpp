#pragma once

#include "slicectl/fleet/outlet.hpp"

namespace sliceprobe {

// The front-ends of a zone share oned's database, but not the tree. So each one's timer puts a digest of its
// settings and its canary into the zone's template, where `status` compares them. A front-end that is alone
// does nothing here.

/// Calls oned when the digest has changed, and every ten minutes in case someone has overwritten it.
void announce_settings(const Remotes& remotes, Outlet& outlet);
void withdraw_announcement(const Remotes& remotes, Outlet& outlet);

}  // namespace sliceprobe

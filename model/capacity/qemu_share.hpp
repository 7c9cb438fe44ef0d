#pragma once

#include "model/capacity/load.hpp"
#include "model/host/booked.hpp"

namespace sliceprobe {

// QEMU's share of the room of a host or a node is the larger of these two.

/// It depends on the room alone, and covers a room that is full of VMs of 1 GiB.
Bytes usual_share(Bytes room);

/// The QEMUs of `load`, and those of the VMs that may fill the rest of the room.
Bytes needed_share(Bytes room, const Load& load, const OverheadEstimate& estimate);

/// `running` and those VMs of the crowd that are powered off, since oned keeps their place.
Load with_resting_vms(const Load& running, const Crowd& crowd, const OverheadEstimate& estimate);

/// What the timer tells a host about the VMs that oned has booked in `room`. It moves in coarse steps.
Crowd crowd_in(Bytes room, std::size_t vms, Bytes guests);

}  // namespace sliceprobe

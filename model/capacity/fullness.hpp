#pragma once

#include "model/capacity/load.hpp"

namespace sliceprobe {

/// What the VMs really hold, against the ordinary memory that there is for them.
struct Fullness {
    Bytes held;
    Bytes room;
    Bytes for_guests;  ///< What the room leaves for oned's guests, beside the QEMUs that run.
    /// Less than a tenth of the room is left, and the VMs can still take more than that.
    bool is_near_limit = false;
    NodeSet nodes_near_limit;  ///< The same for the VMs that are bound to a node.
    NodeBytes held_on_nodes;
};

/// None where the slice's use is unknown.
std::optional<Fullness> fullness_of(const Host& host, const Room& room, const Occupancy& occupancy,
                                    const OverheadEstimate& estimate);

/// The memory that the slice holds beside its VMs and its containers, such as files in tmpfs.
Bytes stray_memory(const Host& host);

}  // namespace sliceprobe

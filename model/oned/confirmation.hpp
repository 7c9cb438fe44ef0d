#pragma once

#include <string>

#include "base/digest.hpp"
#include "base/id_set.hpp"
#include "model/host/booked.hpp"

namespace sliceprobe {

// oned takes a node's TOTAL at once, but moves reservations only at a host update. In between it pins VMs to
// CPUs that the slice has lost, and aborts on a node that has gained memory before it has a CPU. Only the
// front-end can see oned. So a host's nodes are open only while it has a whole confirmation that oned has
// caught up with its present CPUs and pools.

/// What `sync` saw in oned.
struct Confirmation {
    std::string shape;  ///< That of the report which oned had. Empty if it had none of ours to go by.
    NodeSet open;       ///< The nodes that have an unreserved CPU. None until oned has caught up.
    Booked booked;

    bool operator==(const Confirmation&) const = default;
};

/// A token stays in oned's template while another release of the probe reports, so its CPUs count too.
inline std::string shape_of_report(const std::string& token, const CpuSet& reserved) {
    return token.empty() ? "" : digest_of(token + ' ' + reserved.ranges());
}

/// A host's file in the front-end's tree. The host reads only the confirmation.
struct HostRecord {
    Confirmation confirmation;
    std::string name;     ///< The last one under which the host had all its settings.
    std::string failure;  ///< Why SSH did not reach the host at the last try.

    bool operator==(const HostRecord&) const = default;
};

}  // namespace sliceprobe

#pragma once

#include <chrono>
#include <string>

#include "base/text.hpp"
#include "model/host/booked.hpp"

namespace sliceprobe {

// oned takes a node's TOTAL at once, but moves reservations only at a host update. In between it pins VMs to
// CPUs that the slice has lost, and aborts on a node that has gained memory before it has a CPU. Only the
// front-end can see oned. So a host's nodes are open only while it has a whole confirmation that oned has
// caught up with its present CPUs and pools.

/// What `sync` saw in oned.
struct Confirmation {
    std::string shape;  ///< `shape_of_report` for the report that oned had. Empty if it had none of ours.
    NodeSet open;       ///< The nodes that have an unreserved CPU. None until oned has caught up.
    Booked booked;

    bool operator==(const Confirmation&) const = default;
};

/// It covers the reserved CPUs as well as the token, because a probe that prints no token leaves the last one
/// in oned's template.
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

/// Stands for one shape of a host: its CPUs and pools. A digest of the shape would not do, since the slice
/// can leave a node and return. A late confirmation of the first visit would then open a node that is
/// reserved.
struct Token {
    std::string value;
    std::string shape;
    NodeSet nodes;  ///< Those that have a pinnable CPU.

    bool operator==(const Token&) const = default;
};

/// What a host remembers when it loses its token or gets a new copy of the tree. None of it can open a node.
struct Memory {
    bool needs_confirmation = false;
    Booked booked;  ///< From the last whole confirmation.
    std::chrono::sys_seconds held_since;
    std::uint64_t kills = 0;
    std::chrono::sys_seconds killed_at;  ///< When it first saw that count. The kernel keeps no time.

    bool operator==(const Memory&) const = default;
};

/// What a host last sent to oned. It is only a hint: losing it costs one report.
struct Sent {
    std::string digest;
    std::chrono::sys_seconds time;
    std::vector<std::int64_t> vms;
    Memory memory;  ///< For `check` and `apply`, which cannot look into oneadmin's home.
};

}  // namespace sliceprobe

#pragma once

#include <chrono>
#include <optional>

#include "model/oned/confirmation.hpp"

namespace sliceprobe {

/// Stands for one shape of a host: its CPUs and pools. A digest of the shape would not do, since the slice
/// can leave a node and return. A late confirmation of the first visit would then open a node that is
/// reserved.
struct Token {
    std::string value;
    std::string shape;
    NodeSet nodes;  ///< Those that have a pinnable CPU.

    bool operator==(const Token&) const = default;
};

/// What a host remembers, whatever becomes of its token and its copy of the tree. None of it opens a node.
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

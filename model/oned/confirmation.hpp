#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/id_set.hpp"
#include "model/capacity/booked.hpp"

namespace sliceprobe {

// oned takes a node's TOTAL at once, but moves reservations only at a host update. In between it pins VMs to
// CPUs that the slice has lost, and aborts on a node that has gained memory before it has a CPU. Only the
// front-end can see oned, so a host withholds its nodes' memory until `slicectl sync` has confirmed that
// oned is in step. A token ties each confirmation to the CPUs and pages that it answers.

/// What `sync` saw in oned while oned held a report with this token.
struct Confirmation {
    /// No host has this token. It says that oned has no report of ours to go by.
    static constexpr std::string_view no_token = "0";

    std::string token;
    NodeSet nodes;        ///< Those with an unreserved CPU that the slice allows.
    std::string report;   ///< The `SLICEPROBE_REPORT` that oned has.
    bool settled = true;  ///< Every forbidden CPU is reserved.
    Booked booked;
    std::map<unsigned, Bytes> debts;  ///< By node: how far its `USAGE` is below zero.

    /// The content of its file, and of `SLICEPROBE_CONFIRMED`. After `TOKEN 0-1` come those that apply of
    /// `report=ID settled=no crowd=VMS:KIB node-crowd=NODE:VMS:KIB pages=NODE:KIB:PAGES debt=NODE:KIB`.
    std::string text() const;
    bool operator==(const Confirmation&) const = default;
};

/// What a host remembers from one report to the next.
struct Trust {
    std::string token;     ///< Renewed when nodes, CPUs or pages change, so that no older confirmation fits.
    NodeSet open;          ///< The nodes that had a pinnable CPU.
    NodeSet trusted;       ///< Those among them that may offer memory.
    bool managed = false;  ///< `sync` has been seen. A front-end that takes over cannot undo that.
    CpuSet pinnable;
    std::vector<NodePages> pages;
    bool settled = true;  ///< oned has caught up with every CPU and page that the slice has lost.

    /// Without `sync`, nobody would ever open the host again.
    bool holds_pins() const { return managed && !settled; }
    bool operator==(const Trust&) const = default;
};

struct TrustFacts {
    NodeSet open;
    bool tree_is_managed = false;
    Confirmation confirmed;
    std::string fresh_token;
    CpuSet pinnable;
    std::vector<NodePages> pages;  ///< Those that the host really has for VMs.
};

/// `before` is empty for a host that remembers nothing.
Trust next_trust(const std::optional<Trust>& before, const TrustFacts& facts);

/// `NODE:KIB:PAGES`
std::string pages_text(const NodePages& pages);

}  // namespace sliceprobe

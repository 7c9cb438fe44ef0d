#pragma once

#include <optional>
#include <string>

#include "base/id_set.hpp"

namespace sliceprobe {

// oned takes a node's TOTAL at once, frees its CPUs only at a host update, and aborts on a node with memory
// and no unreserved CPU. Only the front-end can see oned, so a host offers a node's memory once
// `slicectl sync` has confirmed the node. A token ties each confirmation to the report that it answers.

/// The nodes on which `sync` saw an unreserved CPU while oned held the report with this token.
struct Confirmation {
    std::string token;
    NodeSet nodes;

    /// `TOKEN 0-1`: the content of its file, and of `SLICEPROBE_CONFIRMED`.
    std::string text() const { return token.empty() ? "" : token + ' ' + nodes.ranges(); }
    bool operator==(const Confirmation&) const = default;
};

/// What a host remembers from one report to the next.
struct Trust {
    std::string token;     ///< Renewed whenever `open` changes, so that no older confirmation fits.
    NodeSet open;          ///< The nodes that had a pinnable CPU.
    NodeSet trusted;       ///< Those among them that may offer memory.
    bool managed = false;  ///< `sync` has been seen. A front-end that takes over cannot undo that.

    bool operator==(const Trust&) const = default;
};

struct TrustFacts {
    NodeSet open;
    bool tree_is_managed = false;
    Confirmation confirmed;
    std::string fresh_token;
};

/// `before` is empty for a host that remembers nothing.
Trust next_trust(const std::optional<Trust>& before, const TrustFacts& facts);

}  // namespace sliceprobe

#pragma once

#include "model/capacity/capacity.hpp"
#include "model/oned/confirmation.hpp"
#include "probe/shim/call.hpp"

namespace sliceprobe {

/// A host's `Trust`, kept in its user's private folder, or else in its copy of the tree.
class TrustFile {
public:
    /// Reads it and the front-end's confirmation, and works out what holds now. `unheld` is what the host
    /// would offer if it knew nothing of oned.
    TrustFile(const ShimCall& call, const NodeSet& open, const Capacity& unheld);

    const Trust& trust() const { return trust_; }
    const Confirmation& confirmed() const { return confirmed_; }
    /// Changes whenever `sync` delivers a confirmation, even the same one again.
    const std::string& delivery() const { return delivery_; }

    /// Writes a change. Returns the reason for a failure that matters.
    std::string save() const;

private:
    std::string path_;
    std::string delivery_;
    Confirmation confirmed_;
    std::optional<Trust> before_;
    Trust trust_;
    bool matters_ = false;
};

}  // namespace sliceprobe

#pragma once

#include <span>

#include "slicectl/fleet/updater.hpp"

namespace sliceprobe {

/// How one update ended.
struct UpdateAnswer {
    std::string failure;  ///< Empty if oned has made it.
    bool unanswered = false;
};

/// Makes updates in their order, in one run of Ruby and over one connection, with the client library that
/// `onehost` itself loads. So the endpoint, the protocol and the credentials are those of the command.
///
/// Returns the answers to the first few: it stops after half the timeout, and once oned does not answer.
/// There are none where `onehost` is not OpenNebula's Ruby program, since a wrapper may lead to another oned.
std::vector<UpdateAnswer> update_over_connection(const Onehost& onehost,
                                                 std::span<PlannedUpdate* const> updates);

}  // namespace sliceprobe

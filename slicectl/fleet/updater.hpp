#pragma once

#include "model/oned/update.hpp"
#include "slicectl/fleet/onehost.hpp"

namespace sliceprobe {

struct PlannedUpdate {
    const OnedHost* host = nullptr;
    HostUpdate update;
    bool in_force = false;  ///< oned has it, or it was not due.
};

struct UpdateOptions {
    std::size_t at_once = 8;
    bool dry_run = false;
};

/// Makes the updates that are due, the urgent ones first, and says so. Goes on past a host that fails, but
/// not once oned has gone. Returns whether all were made and said.
bool make_updates(const Onehost& onehost, std::vector<PlannedUpdate>& planned, const UpdateOptions& options);

/// `host 3 (kvm1): TEXT`
std::string about_host(const OnedHost& host, std::string_view text);

}  // namespace sliceprobe

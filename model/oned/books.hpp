#pragma once

#include "model/findings/finding.hpp"
#include "model/oned/host.hpp"

namespace sliceprobe {

/// Holds each node's usage, pages and pins against the VMs that oned has on the host. Without `host.vms`,
/// it finds what the host's own document gives away.
Findings audit_books(const OnedHost& host);

/// Whether a VM that leaves could take a node's `USAGE` below zero.
bool is_undercharged(const OnedHost& host);

/// The VMs on the host's books that `host.vms` lacks, unless its own document shows them all pinned and
/// charged in full.
std::vector<std::int64_t> unaccounted_vms(const OnedHost& host);

/// Whether two readings of a host have the same VMs, usage and pins.
bool has_same_books(const OnedHost& one, const OnedHost& other);

}  // namespace sliceprobe

#pragma once

#include "model/facts/facts.hpp"

namespace sliceprobe {

// How the slices and the hugepages share the host's memory.

/// The outermost level of the VMs' slice that has a limit, or else the slice. Null for the root.
const Group* limited_level(const Facts& facts);

/// What each slice beside that level takes, and the pools, by name.
std::vector<std::pair<std::string, Bytes>> taken_beside_vms(const Facts& facts);

/// That and the level's own limit together.
Bytes taken_in_all(const Facts& facts);

/// What is left of these nodes once their hugepage pools are set aside.
Bytes ordinary_memory(const Host& host, const NodeSet& nodes);

/// The largest limit for that level that leaves the kernel its reserve.
Bytes largest_limit(const Facts& facts);

/// What the slice will be charged once every guest has touched all its memory, by the kernel's VMs or by
/// oned's.
Bytes promised_memory(const Facts& facts);

/// For another slice whose limit is too low.
std::vector<std::string> ways_to_more_memory(const Facts& facts, const Group& other);

}  // namespace sliceprobe

#pragma once

#include "model/oned/shim.hpp"
#include "probe/shim/trust_file.hpp"

namespace sliceprobe {

/// The pools that a capacity offers.
std::vector<NodePages> offered_pages(const Capacity& capacity);

/// Closes the nodes on which oned's books cannot be trusted for now, and returns why.
ShimFacts withhold_nodes(const TrustFile& file, Capacity& capacity);

/// Lines to follow the report's own. oned offers `TOTAL - USAGE`, so only a `TOTAL` as far below zero as the
/// `USAGE` closes such a node.
std::string debt_lines(const TrustFile& file, const Capacity& capacity);

}  // namespace sliceprobe

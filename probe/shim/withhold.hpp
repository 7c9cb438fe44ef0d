#pragma once

#include "probe/shim/trust_file.hpp"
#include "probe/survey.hpp"

namespace sliceprobe {

/// The pools that a capacity offers.
std::vector<NodePages> offered_pages(const Capacity& capacity);

/// Closes the nodes on which oned's books cannot be trusted for now, and adds the findings that say why.
void withhold_nodes(const TrustFile& file, Survey& survey);

/// Lines to follow the report's own. oned offers `TOTAL - USAGE`, so only a `TOTAL` as far below zero as the
/// `USAGE` closes such a node.
std::string debt_lines(const TrustFile& file, const Capacity& capacity);

}  // namespace sliceprobe

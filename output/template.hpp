#pragma once

#include "model/capacity/capacity.hpp"
#include "model/capacity/usage.hpp"

namespace sliceprobe {

/// Beside the stock probes, oned keeps the first of each host attribute and `CORE`, but the last of each
/// `MEMORY_NODE` and `HUGEPAGE`. So the system section can be printed in two parts, to stand around theirs.
enum class Part { all, first, last };

std::string as_template(const Capacity& capacity, std::string_view status, Part part = Part::all);
std::string as_template(const Usage& usage);

}  // namespace sliceprobe

#pragma once

#include "model/findings/facts.hpp"

namespace sliceprobe {

/// The host once these slices run with these settings, by their units, and these pools have these sizes.
/// A share with no CPUs sets no cpuset. `applied` is the record that the host then has.
Facts host_under(const Facts& facts, const std::vector<Share>& slices, const std::vector<NodePages>& pools,
                 const std::optional<Applied>& applied);

}  // namespace sliceprobe

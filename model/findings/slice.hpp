#pragma once

#include "model/capacity/capacity.hpp"
#include "model/findings/finding.hpp"

namespace sliceprobe {

/// The findings that need no more reading than the report does. `CGROUP_STATUS` is made of them.
Findings slice_findings(const Host& host, const Capacity& capacity);

/// The command that gives the slice these CPUs. Empty for no CPUs, and where a parent may withhold some.
Remedy remedy_to_allow(const CpuSet& cpus, const Slice& slice, const Capacity& capacity);

}  // namespace sliceprobe

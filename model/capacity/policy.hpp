#pragma once

#include "model/capacity/overhead.hpp"

namespace sliceprobe {

/// The share for QEMU's own use. Without one, the report is what the kernel allows instead of the offer.
struct Headroom {
    Bytes size;
    std::uint64_t hundredths_of_percent = 0;
    bool automatic = false;
    bool turned_off = false;  ///< The administrator has set it to 0.

    bool is_set() const { return automatic || size > Bytes{} || hundredths_of_percent != 0; }
    bool operator==(const Headroom&) const = default;
};

/// The administrator's choices.
struct Policy {
    bool filter_cores = false;
    CpuSet isolate;
    bool honour_high = false;
    bool hugepages_on_top = false;
    Headroom headroom;
    OverheadEstimate overhead;
    /// OpenNebula's driver tells the shims. Otherwise the host is asked.
    std::optional<bool> runs_containers;

    /// Whether the fleet's totals leave out the hugepages that no VM uses.
    bool strands_pages() const { return !hugepages_on_top && !headroom.turned_off; }
    bool operator==(const Policy&) const = default;
};

/// Makes the offer the default, as it is for all but the bare report.
inline void use_offer(Policy& policy) {
    if (!policy.headroom.is_set() && !policy.headroom.turned_off) policy.headroom.automatic = true;
}

}  // namespace sliceprobe

#pragma once

#include <span>

#include "model/oned/fleet.hpp"
#include "model/oned/zone.hpp"

namespace sliceprobe {

/// The machine on which `status` runs. What it does not have is empty.
struct FrontEnd {
    std::string timer_state;
    std::string timer_result;  ///< Of its service's last run.
    std::string settings_fault;
    std::vector<std::string> unused_sections;  ///< Each with its file and line.
    std::vector<std::string> idle_settings;
    std::string active_stock_probe;
    std::string vms_trouble;  ///< Why the VMs could not be listed.
    std::vector<OnedZone> zones;
    std::span<const HostStatus> shown;
};

Findings front_end_findings(const FrontEnd& front_end);

}  // namespace sliceprobe

#pragma once

#include <functional>

#include "model/oned/rules.hpp"

namespace sliceprobe {

struct Fleet {
    std::vector<OnedHost> hosts;
    std::vector<OnedCluster> clusters;
    std::chrono::sys_seconds now;
    std::chrono::seconds stale_after{};
    /// Whether the installer's canary leaves this host out.
    std::function<bool(const OnedHost&)> left_out = [](const OnedHost&) { return false; };
    bool vms_are_listed = true;  ///< If not, the front-end has a finding that says so for all hosts.
};

struct HostStatus {
    const OnedHost* host = nullptr;
    std::optional<std::chrono::seconds> age;
    Findings findings;
};

/// What `slicectl status` shows.
struct FleetStatus {
    std::chrono::sys_seconds now;
    Findings front_end;
    std::vector<HostStatus> hosts;

    /// Without their texts, for counting.
    Findings outline() const;
};

/// One for each of `fleet.hosts`, which they point into.
std::vector<HostStatus> host_statuses(const Fleet& fleet);

Finding unreadable_host_finding(std::string reason);

/// Adds a finding if none of the hosts that `status` shows has our report.
void require_a_report(FleetStatus& status);

}  // namespace sliceprobe

#pragma once

#include "model/capacity/overhead.hpp"
#include "model/findings/finding.hpp"
#include "model/host/applied.hpp"
#include "model/oned/host.hpp"

namespace sliceprobe {

// The rules that `slicectl status` and `probe check --against` share.

/// What VMs may use on a host: by the host's last report, or by the probe's reading of it just now.
struct Granted {
    CpuSet forbidden;
    CpuSet real_cpus;             ///< Those that must be in a core.
    bool knows_all_cpus = false;  ///< Whether any other in oned's cores is gone from the host.
    CpuPercent cpu = 0;
    Bytes memory;
    std::map<unsigned, Bytes> node_memory;
    ReportedRoom room;
    OverheadEstimate overhead;
    std::optional<std::vector<NodePages>> pages;  ///< Where the host's own pools are known.
};

Granted granted_by_report(const OnedHost& host);

Findings oned_host_findings(const OnedHost& host, const Granted& granted);

/// The one rule that concerns every host, since an abort stops oned for them all.
void node_aborts_oned(const OnedHost& host, Findings& found);

Finding forbidden_cpu_finding(std::int64_t vm, const CpuSet& cpus);
Finding pages_short_finding(const NodePages& booked, std::uint64_t pages);

/// `owner` is `onehost` or `onecluster`. Nothing for a percentage, which applies to our totals.
void double_reservation(const char* owner, std::int64_t id, const char* key, const std::string& value,
                        Findings& found);

}  // namespace sliceprobe

#pragma once

#include "model/capacity/overhead.hpp"
#include "model/findings/finding.hpp"
#include "model/host/applied.hpp"
#include "model/oned/host.hpp"

namespace sliceprobe {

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
    std::set<std::int64_t> running_vms;
    CpuSet allowed;             ///< The slice's, pinnable or not.
    Reservations reservations;  ///< oned's, against `forbidden`.
};

Granted granted_by_report(const OnedHost& host);

/// `list` is an `EMULATOR_CPUS`, and `where` says whose.
void add_emulator_outside(const std::string& list, const std::string& where, const CpuSet& allowed,
                          Found& found);

Finding pages_short_finding(const NodePages& booked, std::uint64_t pages);

/// For a host with `pools` of hugepages, of which one VM can have only `largest`.
Finding stranded_pages_finding(Bytes pools, Bytes largest);

/// The same where oned's document shows a host that is mostly hugepages, whichever probe has reported them.
std::optional<Finding> mostly_hugepages_in(const OnedHost& host);

/// `reserved` is the host's `RESERVED_MEM`, where that is known.
Finding overcommit_refused_finding(const std::string& reserved);

/// For each `RESERVED_CPU` or `RESERVED_MEM` of the host or its cluster that would be subtracted from totals
/// which already leave that out.
Findings double_reservations_on(const OnedHost& host);

}  // namespace sliceprobe

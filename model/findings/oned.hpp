#pragma once

#include "model/facts/facts.hpp"
#include "model/findings/finding.hpp"

namespace sliceprobe {

/// What VMs may use on a host: by the host's last report, or by the probe's reading of it just now.
struct Granted {
    CpuSet forbidden;
    CpuSet real_cpus;             ///< Those that must be in a core.
    bool knows_all_cpus = false;  ///< If so, any other CPU in oned's cores is gone from the host.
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

/// Whether `facts.oned` is there, and can be taken for this host's document.
bool compares_with_oned(const Facts& facts);

/// What VMs may use by the probe's reading of the host.
Granted granted_by_host(const Facts& facts);

// `check` and `status` share the wording of these findings.

Finding pages_short_finding(const NodePages& booked, std::uint64_t pages);
/// For a host with `pools` of hugepages, of which one VM can have only `largest`.
Finding stranded_pages_finding(Bytes pools, Bytes largest);
/// `reserved` is the host's `RESERVED_MEM`, where that is known.
Finding overcommit_refused_finding(const std::string& reserved);

}  // namespace sliceprobe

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
    CpuSet allowed;                               ///< The slice's, pinnable or not.
    Reservations reservations;                    ///< oned's, against `forbidden`.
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

/// `owner` is `onehost` or `onecluster`. Nothing for a percentage, which applies to our totals.
void add_double_reservation(const char* owner, std::int64_t id, const char* key, const std::string& value,
                            Found& found);

}  // namespace sliceprobe

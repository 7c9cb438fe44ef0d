#pragma once

#include "model/findings/oned.hpp"
#include "model/oned/remotes.hpp"

namespace sliceprobe {

/// What a host has lost since it had the name that `sync` keeps for it.
struct Rename {
    std::string before;  ///< Empty if the name is the same.
    std::vector<std::string> lost_sections;
    bool left_canary = false;

    bool has_lost_anything() const { return left_canary || !lost_sections.empty(); }
};

/// What the front-end's files say of one host.
struct HostNotes {
    bool is_left_out = false;   ///< Of the canary.
    bool strands_pages = true;  ///< By its settings; see `Policy`.
    std::string ssh_failure;    ///< Why the timer did not reach it.
    Rename rename;
    std::string file;  ///< Its `HostRecord`.
};

struct Fleet {
    /// Clocks that differ by less than this are no reason to doubt a report.
    static constexpr std::chrono::seconds clock_tolerance{300};

    std::vector<OnedHost> hosts;  ///< Each with its VMs. Those that cannot be read come last.
    std::vector<OnedCluster> clusters;
    std::chrono::sys_seconds now;
    std::chrono::seconds stale_after{};
    std::map<std::uint64_t, HostNotes> notes;  ///< By host.
    std::string vms_trouble;                   ///< Why the VMs could not be listed.
    std::size_t pending_vms = 0;
    Remotes on_hosts{Remotes::on_hosts};
    std::string emulator_cpus;  ///< From the driver's settings, for a host and a cluster that set none.

    /// None without a report of ours whose date can be believed.
    std::optional<std::chrono::seconds> age_of_report(const OnedHost& host) const;
    const HostNotes& notes_on(const OnedHost& host) const;
};

/// What VMs may use by the host's last report.
Granted granted_by_report(const OnedHost& host);

/// `hugepages-stranded`, where oned's document shows a host that is mostly hugepages.
std::optional<Finding> mostly_hugepages_in(const OnedHost& host);

/// A finding for each `RESERVED_CPU` or `RESERVED_MEM` that is a number above 0. Our totals already leave out
/// what it was meant to reserve.
Findings double_reservations_on(const OnedHost& host);

/// What shows that the stock probes have taken over from ours. Empty if nothing does.
std::string sign_of_stock_report(const OnedHost& host);

/// Whether the slice may use the node, but other slices and unbound VMs have taken all its memory.
bool is_crowded_out(const OnedHost& host, const OnedNode& node);

/// Why our report gives a node no memory. Empty if it has some, or if another finding gives the reason.
std::string why_node_is_closed(const OnedHost& host, const OnedNode& node);

struct HostStatus {
    const OnedHost* host = nullptr;
    std::optional<std::chrono::seconds> age;
    Findings findings;
};

/// The machine on which `status` runs. What it does not have is empty.
struct FrontEnd {
    std::string timer_state;
    std::string timer_result;  ///< Of its service's last run.
    std::string settings_fault;
    std::vector<std::string> unused_sections;  ///< Each with its file and line.
    std::vector<std::string> idle_settings;
    std::string active_stock_probe;
    std::string vms_trouble;
    std::vector<OnedZone> zones;
    std::span<const HostStatus> shown;
};

/// What `slicectl status` shows.
struct FleetStatus {
    std::chrono::sys_seconds now;
    Findings front_end;
    std::vector<HostStatus> hosts;

    /// Calls `visit` with each finding and its host, which is null for the front-end.
    template <class Visit>
    void for_each_finding(Visit visit) const {
        for (const auto& finding : front_end) visit(finding, static_cast<const OnedHost*>(nullptr));
        for (const auto& each : hosts) {
            for (const auto& finding : each.findings) visit(finding, each.host);
        }
    }
};

/// One for each of `fleet.hosts`, which they point into.
std::vector<HostStatus> host_statuses(const Fleet& fleet);

}  // namespace sliceprobe

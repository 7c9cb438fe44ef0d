#pragma once

#include <functional>

#include "model/capacity/policy.hpp"
#include "model/findings/finding.hpp"
#include "model/oned/host.hpp"
#include "model/oned/remotes.hpp"

namespace sliceprobe {

/// What a host has lost since it had the name that `sync` keeps for it.
struct Rename {
    std::string before;  ///< Empty if the name is the same.
    std::string file;    ///< Where that name is kept.
    std::vector<std::string> lost_sections;
    bool left_canary = false;

    bool has_lost_anything() const { return left_canary || !lost_sections.empty(); }
};

struct Fleet {
    /// Clocks that differ by less than this are no reason to doubt a report.
    static constexpr std::chrono::seconds clock_tolerance{300};

    std::vector<OnedHost> hosts;
    std::vector<OnedCluster> clusters;
    std::chrono::sys_seconds now;
    std::chrono::seconds stale_after{};
    /// Whether the installer's canary leaves this host out.
    std::function<bool(const OnedHost&)> left_out = [](const OnedHost&) { return false; };
    bool vms_are_listed = true;  ///< If not, the front-end has a finding that says so for all hosts.
    std::function<Rename(const OnedHost&)> rename_of = [](const OnedHost&) { return Rename{}; };
    /// Why the timer's SSH did not reach it.
    std::function<std::string(const OnedHost&)> failure_of = [](const OnedHost&) { return std::string(); };
    std::function<Policy(const OnedHost&)> policy_of = [](const OnedHost&) { return Policy{}; };

    std::size_t pending_vms = 0;
    std::string tree_on_hosts = Remotes::on_hosts;
    std::string emulator_cpus;  ///< From the driver's settings, for a host and a cluster that set none.

    /// None without a report of ours whose date can be believed.
    std::optional<std::chrono::seconds> age_of_report(const OnedHost& host) const;
    const OnedCluster* cluster_of(const OnedHost& host) const;
};

/// What shows that the stock probes have taken over from ours. Empty if nothing does.
std::string sign_of_stock_report(const OnedHost& host);

/// Whether others have taken all of a node that the slice may use.
bool is_crowded_out(const OnedHost& host, const OnedNode& node);

/// Why our report gives a node no memory, unless a finding of its own says so. Empty for one that has some.
std::string why_node_is_closed(const OnedHost& host, const OnedNode& node);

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

}  // namespace sliceprobe

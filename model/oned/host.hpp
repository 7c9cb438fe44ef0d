#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/host/booked.hpp"
#include "model/host/hook.hpp"
#include "model/oned/vm.hpp"

namespace sliceprobe {

/// One `cpu:owner` of a core in oned.
struct OnedThread {
    static constexpr std::int64_t free = -1;
    static constexpr std::int64_t reserved = -2;

    unsigned cpu = 0;
    std::int64_t owner = free;  ///< Otherwise a VM's id.

    bool operator==(const OnedThread&) const = default;
};

using OnedCore = std::vector<OnedThread>;

struct OnedPool {
    Bytes page_size;
    std::uint64_t pages = 0;
    std::uint64_t used = 0;

    bool operator==(const OnedPool&) const = default;
};

struct OnedNode {
    unsigned id = 0;
    // Both are signed in oned. USAGE goes below zero when a VM leaves that was never charged to the node.
    std::int64_t total_kib = 0;
    std::int64_t usage_kib = 0;
    std::vector<OnedCore> cores;
    std::vector<OnedPool> pools;
    CpuSet dedicated;  ///< The threads of the cores that a VM has to itself.

    Bytes total() const { return Bytes::from_kib(std::max<std::int64_t>(total_kib, 0)); }
    Bytes allocated() const { return Bytes::from_kib(std::max<std::int64_t>(usage_kib, 0)); }
    Bytes allocated_hugepages() const;
    Bytes hugepages() const;
    std::vector<OnedThread> threads() const;
    CpuSet cpus() const;
    /// Whether every CPU is reserved, as it also is on a node without any.
    bool is_wholly_reserved() const;
    /// oned and the scheduler abort when they put an unpinned VM on a node that has no unreserved CPU.
    /// They choose the node by `TOTAL - USAGE` alone.
    bool aborts_oned() const { return total_kib > usage_kib && is_wholly_reserved(); }
    /// Whether oned could choose this node: now, once its VMs have left, or once it reports a `TOTAL` of 0.
    bool needs_a_cpu() const { return total_kib > 0 || usage_kib < 0; }

    bool operator==(const OnedNode&) const = default;
};

struct OnedCluster {
    std::int64_t id = 0;
    std::string reserved_cpu;
    std::string reserved_memory;
    std::optional<std::string> emulator_cpus;
    bool uses_drs = false;
};

/// One front-end of a zone in high availability.
struct OnedServer {
    std::string name;
    std::string settings;  ///< The digest that its timer has announced. Empty if none has.

    /// The attribute of the zone's template that holds that digest.
    static std::string attribute(std::uint64_t id) { return "SLICEPROBE_SERVER_" + std::to_string(id); }
};

using OnedZone = std::vector<OnedServer>;

enum class HostState { init, monitored, error, disabled, offline, unknown };
std::string_view name_of(HostState state);

/// What guests and their QEMUs together can really hold. It is at least the totals that are offered.
struct ReportedRoom {
    std::optional<Bytes> host;
    std::map<unsigned, Bytes> nodes;
    std::optional<Bytes> for_guests;  ///< The ordinary memory that is left beside the QEMUs.
};

/// A `RESERVED_CPU` or `RESERVED_MEM` as oned reads it. None for a text that it silently ignores.
struct Reserved {
    std::int64_t amount = 0;
    bool is_percentage = false;

    static std::optional<Reserved> read(std::string_view text);
};

/// A host as OpenNebula knows it.
struct OnedHost {
    std::uint64_t id = 0;
    std::string name;
    HostState state = HostState::monitored;
    std::int64_t cluster = 0;
    std::string driver;  ///< `IM_MAD`.
    std::string fault;   ///< Why its document cannot be read. Only its id, name and state are known then.

    // From the template. `slice` is empty for a host that the probe does not report on.
    std::string slice;
    std::string status;
    CpuSet isolcpus;             ///< `ISOLCPUS` as its writer meant it.
    CpuSet listed;               ///< `ISOLCPUS` as oned reads it: `0-3` is only CPU 0.
    std::string isolcpus_fault;  ///< Why it is no list, if it is none.
    CpuSet own_isolcpus;         ///< The copy in our report, which nobody else writes.
    CpuSet displaced;            ///< What another writer had listed, before sync restored ours.
    CpuSet allowed;
    CpuSet ignored;
    std::optional<NodeSet> mems;
    ReportedRoom room;
    std::string reserved_cpu;
    std::string reserved_memory;
    std::string clusters_reserved_cpu;  ///< Applies where the host has none. Set by `follow_clusters`.
    std::string clusters_reserved_memory;
    std::string arch;
    std::optional<Bytes> held;  ///< What its VMs really hold.
    std::string hook;
    std::string harm;                       ///< Findings of its own, in the form of `status`.
    std::vector<Refusal> refusals;          ///< Each with the VM's id for its name.
    std::set<std::int64_t> running_vm_ids;  ///< As the host sees them.
    /// The values that the remedy of `double-reservation` has replaced, by attribute.
    std::map<std::string, std::string> replaced;
    std::optional<std::string> emulator_cpus;  ///< An empty one overrides the cluster's too.
    bool takes_pinned_vms = false;
    bool has_any_report = true;  ///< An update without `--append` erases it, whichever probe made it.
    std::optional<std::chrono::sys_seconds> reported;
    std::string version;
    std::optional<std::string> token;  ///< See `Token`. Empty if the host could not save one.
    std::string answer;                ///< The digest of the confirmation that the host had when it reported.
    std::optional<std::chrono::sys_seconds> held_since;  ///< By the host's clock.
    std::vector<std::string> our_attributes;             ///< By name.

    CpuPercent total_cpu = 0;
    CpuPercent max_cpu = 0;  ///< After `RESERVED_CPU`.
    CpuPercent allocated_cpu = 0;
    Bytes total_memory;
    Bytes max_memory;
    Bytes allocated_memory;
    Bytes allocated_hugepages;  ///< Part of the above.
    std::vector<OnedNode> nodes;
    std::set<std::int64_t> vm_ids;  ///< Those on its books. A VM that migrates is on both hosts'.
    std::vector<OnedVm> vms;        ///< Those of them that `onevm list` shows, and any that name this host.

    /// All that are in its cores.
    CpuSet cpus() const;
    /// Those that the probe made up. They stay reserved for as long as the host exists.
    CpuSet placeholders() const;
    /// The CPUs that our report keeps from VMs, whatever has become of `ISOLCPUS` since.
    CpuSet forbidden() const { return own_isolcpus | placeholders(); }
    /// The CPUs that are forbidden because of the slice, and not because of the setting `isolate`.
    CpuSet outside_slice() const;
    /// Whether our report lets VMs have the node's memory, and at least one of its CPUs.
    bool can_use(const OnedNode& node) const { return has_memory_of(node.id) && can_pin_on(node); }
    bool can_pin_on(const OnedNode& node) const;
    bool has_memory_of(unsigned node) const { return !mems || mems->contains(node); }
    Bytes hugepages() const;

    const OnedVm* find_vm(std::int64_t vm) const;
    /// The VMs that oned's cores show on any of these CPUs, each with its CPUs among them.
    std::map<std::int64_t, CpuSet> pins_among(const CpuSet& cpus) const;
    /// The same, and also the VMs with only `NODE_AFFINITY` or hugepages, which no core shows.
    std::map<std::int64_t, CpuSet> vms_on(const CpuSet& cpus) const;
    const std::string& reserved_memory_in_force() const {
        return reserved_memory.empty() ? clusters_reserved_memory : reserved_memory;
    }
    Overcommit overcommit() const;
    /// The evidence of each finding of this name that the host's report carries.
    std::vector<std::string> told(std::string_view finding) const;

    /// It offers no memory, so it takes no new VM. The VMs that it has lose nothing by that.
    bool is_closed() const {
        return probe_has_failed() || (total_memory == Bytes{} && !told("near-limit").empty());
    }
    /// Its nodes offer no memory until it gets a confirmation.
    bool is_held() const { return held_since || !told("node-held").empty(); }
    bool is_ours() const { return !slice.empty(); }
    bool is_offline() const { return state == HostState::offline; }
    bool probe_has_failed() const { return status.starts_with("error:"); }
    /// oned goes by the figures of a report that is no longer in the template.
    bool is_erased() const { return !is_ours() && !has_any_report && total_cpu > 0; }
};

/// What the host has to know of oned's books.
Booked booked_on(const OnedHost& host);

/// The findings in a `CGROUP_STATUS`, each as its name and its evidence.
std::vector<std::pair<std::string_view, std::string_view>> findings_in(std::string_view status);

/// Whether the list of clusters is needed to tell if oned overcommits the host.
bool may_be_overcommitted_by_cluster(const OnedHost& host);
void follow_clusters(std::vector<OnedHost>& hosts, const std::vector<OnedCluster>& clusters);

/// Gives each host its `vms`.
void assign_vms(std::vector<OnedHost>& hosts, const std::vector<OnedVm>& vms);

/// How oned's cores stand against a list of CPUs that VMs must not have.
struct Reservations {
    CpuSet known;     ///< In any core.
    CpuSet twice;     ///< In two cores.
    CpuSet reserved;  ///< Now.
    CpuSet to_reserve;
    CpuSet to_free;
    std::map<std::int64_t, CpuSet> forbidden_by_vm;  ///< Of the VMs that are on the host.

    bool update_due() const { return !to_reserve.empty() || !to_free.empty(); }
    /// What an update would do: `reserve 3,11 and free 4`.
    std::string change() const;
};

Reservations compare_reservations(const OnedHost& host, const CpuSet& forbidden);

/// If a node needs a CPU and all of its own are `forbidden`: the one that stays unreserved, so that oned does
/// not abort.
std::optional<unsigned> spared_cpu(const OnedNode& node, const CpuSet& forbidden);

}  // namespace sliceprobe

#pragma once

#include <set>

#include "model/exclusive/holding.hpp"
#include "model/host/definitions.hpp"
#include "model/host/group.hpp"
#include "model/host/services.hpp"
#include "model/host/vm.hpp"

namespace sliceprobe {

/// A thread that is not a VM's or the kernel's, and is tied to fewer CPUs than its slice has.
struct PinnedThread {
    std::string name;
    int id = 0;
    CgroupPath cgroup;
    CpuSet cpus;
};

/// A process outside the VMs that has hugepages mapped.
struct PageHolder {
    std::string name;
    CgroupPath cgroup;
    Bytes size;
};

/// What works for one VM, and lies outside that VM's cgroup: the worker of a virtiofsd, which libvirt leaves
/// in its own cgroup, or `kvm-pit`, which the kernel leaves in the root.
struct StrayHelper {
    std::string name;
    int id = 0;
    CgroupPath cgroup;
    std::string vm;
    CgroupPath home;  ///< The cgroup of the VM's emulator.
};

struct Interrupt {
    unsigned number = 0;
    std::string name;
    CpuSet cpus;  ///< Where it is delivered.

    /// Whether it is tied to its CPU by design: a timer, a managed queue, or a VM's own device.
    bool belongs_there() const;
};

/// A kill for lack of memory, from the kernel's log.
struct OomKill {
    CgroupPath victim;
    std::string vm;                      ///< Empty for another process.
    std::optional<CgroupPath> at_limit;  ///< The cgroup whose limit was reached.
    NodeSet nodes;                       ///< Those that were full, if it was bound to them.
};

/// What `check` and `explain` read beyond the report.
struct Surroundings {
    std::vector<Group> lineage;     ///< From the level below the root down to the slice itself.
    std::vector<Group> neighbours;  ///< The siblings of each of those.
    std::vector<Group> others;      ///< At any depth: partitions, and groups that narrow their parent's CPUs.
    CpuSet isolated;                ///< By `isolcpus=`.
    bool root_balances_load = true;
    bool cpusets_on_v1 = false;
    std::set<Bytes> pages_on_demand;  ///< The sizes of hugepages that the kernel makes beyond the pools.
    std::optional<Bytes> available;   ///< The host's `MemAvailable`.

    std::vector<Vm> vms;                 ///< In any slice.
    std::vector<CgroupPath> bare_qemus;  ///< The cgroups of VMs for which libvirt made none.
    std::vector<PinnedThread> threads;
    std::vector<Holding> holdings;  ///< Of the exclusive cores that `slicectl exec` has given out.
    std::vector<PageHolder> page_holders;
    std::vector<StrayHelper> stray_helpers;  ///< On cgroup v2.
    Definitions definitions;
    Services services;
    std::vector<Interrupt> interrupts;
    std::optional<CpuSet> workqueue_cpus;
    std::vector<OomKill> kills;     ///< Only root can read them, and a recording has none.
    bool processes_hidden = false;  ///< From this user.

    std::vector<const Group*> all_groups() const;
    /// The slice of this name directly below the root, or `init.scope`.
    const Group* top_group(std::string_view name) const;
};

/// `system.slice`, `user.slice` and `init.scope`, which may share CPUs with each other.
bool is_host_group(const CgroupPath& path);
/// `machine.slice` and the like, where libvirt puts VMs.
bool is_vm_group(const CgroupPath& path);

}  // namespace sliceprobe

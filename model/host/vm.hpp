#pragma once

#include <charconv>
#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/id_set.hpp"
#include "model/host/cgroup_path.hpp"
#include "model/host/guest.hpp"

namespace sliceprobe {

/// The CPUs of a thread. The threads of a VM that is not pinned all share one.
struct Affinity {
    CpuSet cpus;   ///< Where it may run.
    CpuSet asked;  ///< What its cgroup was set to, which the kernel may have overruled.

    bool is_narrower_than(const CpuSet& allowed) const {
        return asked.size() == 1 || !cpus.includes(allowed);
    }
    bool operator==(const Affinity&) const = default;
};

struct Vcpu {
    unsigned index = 0;
    std::size_t affinity = 0;                         ///< Its position in `Vm::affinities`.
    std::optional<std::chrono::microseconds> waited;  ///< For a CPU, while it could have run.
    std::optional<std::chrono::microseconds> throttled;
};

/// 7 for `one-7`.
inline std::optional<std::int64_t> opennebulas_id(std::string_view name) {
    constexpr std::string_view start = "one-";
    std::uint32_t id = 0;
    if (!name.starts_with(start)) return std::nullopt;
    const auto [end, error] = std::from_chars(name.begin() + start.size(), name.end(), id);
    return error == std::errc{} && end == name.end() ? std::optional<std::int64_t>(id) : std::nullopt;
}

/// A running VM, as the kernel sees it. What the host does not show is empty.
struct Vm {
    std::string name;
    CgroupPath cgroup;
    std::optional<Bytes> guest_memory;  ///< With hugepages.
    std::optional<Bytes> charged;
    Bytes reclaimable;    ///< The part of the charge that the kernel frees instead of killing.
    Bytes kernel_memory;  ///< The part of it that is page tables and the like.
    Bytes hugepages;
    unsigned vcpu_count = 1;
    int pid = 0;                    ///< Its QEMU's.
    Bytes ballooned;                ///< What the guest has given up, and may not have freed yet.
    std::vector<MemoryPart> parts;  ///< Only their proportions and their nodes count. Empty if none is bound.
    std::map<unsigned, Bytes> memory_by_node;
    bool is_hidden = false;  ///< This user may read neither its command line nor libvirt's record of it.

    /// `guest_memory` comes from libvirt. Otherwise it comes from QEMU's command line, which ignores a
    /// balloon.
    bool size_is_present = false;
    bool is_counted = true;           ///< oned has it on its books, to judge by its name.
    bool is_container = false;        ///< Of LXC. It has one affinity, and no vCPUs.
    bool pins_memory = false;         ///< It has a VFIO or vDPA device, so none of its memory can be moved.
    Bytes pci_windows;                ///< Of the devices that are passed through.
    std::optional<Bytes> guest_held;  ///< Known only for a guest in shared memory.

    // The report does not read these.
    NodeSet bound_nodes;
    std::vector<Vcpu> vcpus;
    std::vector<Affinity> affinities;
    std::map<std::string, CpuSet>
        helper_pins;  ///< Of the emulator and each I/O thread, by libvirt's name for it.
    std::optional<Bytes> swapped;
    std::optional<Bytes> own_limit;
    std::uint64_t kills = 0;  ///< Of its processes, for lack of memory.

    const Affinity& affinity_of(const Vcpu& vcpu) const { return affinities[vcpu.affinity]; }

    /// What it is charged and cannot give back.
    Bytes unreclaimable() const { return charged.value_or(Bytes{}) - reclaimable; }

    /// What the guest's own memory adds to the charge, once the guest has touched all of it.
    Bytes chargeable_guest(bool hugepages_charged) const {
        return guest_memory.value_or(charged.value_or(Bytes{})) -
               (hugepages_charged || !guest_memory ? Bytes{} : hugepages);
    }

    /// What QEMU is seen to take beyond the guest. It is too low while the guest has untouched memory.
    Bytes measured_overhead(bool hugepages_charged) const {
        const Bytes guest = chargeable_guest(hugepages_charged) + ballooned;
        const Bytes pages = hugepages_charged ? hugepages : Bytes{};
        return std::max(kernel_memory,
                        unreclaimable() - (guest_held ? std::min(guest, *guest_held + pages) : guest));
    }

    /// The node that all its memory is bound to, if there is one.
    std::optional<unsigned> only_node() const {
        if (parts.empty() || parts.front().nodes.size() != 1) return std::nullopt;
        const auto is_elsewhere = [&](const MemoryPart& part) { return part.nodes != parts.front().nodes; };
        return std::ranges::any_of(parts, is_elsewhere) ? std::nullopt
                                                        : std::optional(parts.front().nodes.lowest());
    }

    /// The CPUs of those of its threads that may not run on all of `allowed`.
    CpuSet pinned_cpus(const CpuSet& allowed) const {
        CpuSet pinned;
        for (const auto& affinity : affinities) {
            if (affinity.is_narrower_than(allowed)) pinned = pinned | affinity.cpus;
        }
        for (const auto& [thread, cpus] : helper_pins) {
            if (!cpus.includes(allowed)) pinned = pinned | cpus;
        }
        return pinned;
    }
};

/// Those that OpenNebula has given to these VMs, in ascending order.
inline std::vector<std::int64_t> ids_of(const std::vector<Vm>& vms) {
    std::vector<std::int64_t> ids;
    for (const auto& vm : vms) {
        if (const auto id = opennebulas_id(vm.name)) ids.push_back(*id);
    }
    std::ranges::sort(ids);
    return ids;
}

}  // namespace sliceprobe

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"
#include "base/id_set.hpp"
#include "model/host/cgroup_path.hpp"

namespace sliceprobe {

/// So many hugepages of one size on one node.
struct NodePages {
    unsigned node = 0;
    Bytes page_size;
    std::uint64_t pages = 0;

    Bytes size() const { return page_size * pages; }
    bool operator==(const NodePages&) const = default;
};

/// What a layout gives one slice, or `init.scope`. Each lies directly below the root cgroup.
struct Portion {
    std::string name;
    CpuSet cpus;
    NodeSet mems;  ///< `AllowedMemoryNodes`. Empty where that is not set.
    std::optional<Bytes> memory_max;
    std::vector<NodePages> hugepages;
    std::vector<std::string> services;

    bool operator==(const Portion&) const = default;
};

/// Where a name after `near` led. Early in a boot, a bond or a disk is not there yet to be asked.
struct KnownDevice {
    std::string name;
    NodeSet nodes;

    bool operator==(const KnownDevice&) const = default;
};

/// The copy of the layout that was last applied.
constexpr const char* applied_layout_file = "/etc/sliceprobe/applied/layout.conf";

/// The record that `slicectl apply` leaves on a host.
struct Applied {
    static constexpr std::string_view folder = "/etc/sliceprobe/applied";
    static constexpr std::string_view file = "/etc/sliceprobe/applied/record.json";
    static constexpr std::string_view format = "sliceprobe-applied";
    static constexpr unsigned version = 1;

    std::vector<Portion> slices;
    bool steers_interrupts = true;  ///< And workqueues: to the CPUs of `system.slice`, or of a slice `near`.
    CpuSet online;                  ///< The CPUs that there were to divide.
    Bytes memory;                   ///< The host's `MemTotal` then.
    std::vector<NodePages> host_pages;  ///< Pools that the host had of its own, and that the layout leaves.
    std::vector<KnownDevice> devices;
    std::optional<Bytes> kernel_memory;  ///< Where the layout sets it.
    /// What is kept from the VMs for each slice to which the layout gives no limit, or that it does not name.
    std::map<std::string, Bytes> memory_shares;

    const Portion* find(std::string_view name) const;
    /// The slice whose `services` has the closest entry for a unit.
    const Portion* portion_with(std::string_view unit) const;
    /// The pages of one pool that all slices have together.
    std::uint64_t pages(unsigned node, Bytes page_size) const;
    /// The pages of one pool that are set aside for other slices than the one that holds `cgroup`.
    std::uint64_t pages_of_others(const CgroupPath& cgroup, unsigned node, Bytes page_size) const;

    bool operator==(const Applied&) const = default;
};

/// Whether this is the name of a slice directly below the root, or `init.scope`.
bool is_top_unit(std::string_view name);

std::uint64_t pages_in(const std::vector<NodePages>& list, unsigned node, Bytes page_size);
Bytes size_of(const std::vector<NodePages>& list);

}  // namespace sliceprobe

#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/id_set.hpp"
#include "model/host/cgroup_path.hpp"

namespace sliceprobe {

/// A value and the file it came from, so that explaining it needs no second reader.
template <class T>
struct Sourced {
    T value;
    std::string file;

    bool operator==(const Sourced&) const = default;
};

/// OpenNebula's unit of CPU: 100 for one logical CPU.
using CpuPercent = std::uint64_t;

/// How an administrator changes one setting of one cgroup: a systemd property, a file, or neither.
struct Knob {
    std::string unit;
    std::string property;
    std::string file;
    std::string no_limit;  ///< The value that lifts the setting.

    bool is(const Knob& other) const {
        return unit == other.unit && property == other.property && file == other.file;
    }
    bool operator==(const Knob&) const = default;
};

/// The tightest limit on a slice or its ancestors. `knob` is that of the cgroup which sets it.
template <class T>
struct Limit {
    T value;
    std::string file;
    Knob knob;

    bool operator==(const Limit&) const = default;
};

/// What the cgroups allow. Nothing here moves while VMs merely run, so two readings can be compared.
struct Slice {
    std::string name;  ///< As it was given.
    CgroupPath path;
    bool exists = true;
    std::vector<std::string> from_unit;  ///< Where it does not: the systemd settings that stand in.
    std::vector<std::string> skipped;    ///< And those that will not apply, each with the reason.

    std::optional<Sourced<CpuSet>> cpus;
    std::optional<Sourced<NodeSet>> mems;
    std::optional<Limit<Bytes>> memory_max;
    std::optional<Limit<Bytes>> memory_high;
    std::optional<Limit<CpuPercent>> quota;
    std::map<Bytes, Sourced<Bytes>> hugetlb_limits;  ///< By page size.
    bool hugepages_charged = false;                  ///< To the memory limit, by the kernel.
    bool lists_mems = false;  ///< It names its nodes itself. Read only where a node has memory and no CPUs.

    Knob cpus_knob;
    Knob mems_knob;
    Knob memory_knob;

    /// The lower of `memory.max` and `memory.high`, since VMs stall above the latter.
    std::optional<Limit<Bytes>> lowest_limit() const {
        return memory_high && (!memory_max || memory_high->value < memory_max->value) ? memory_high
                                                                                      : memory_max;
    }
    bool operator==(const Slice&) const = default;
};

/// The memory in use by the cgroup that sets each limit.
struct Charges {
    Bytes against_max;
    Bytes against_high;
};

constexpr std::chrono::hours kills_warn_for(24);

struct OomCounters {
    Sourced<std::uint64_t> kills;
    std::optional<std::uint64_t> times_at_limit;  ///< At its own limit.
    std::uint64_t times_at_limits_below = 0;
    bool may_be_others = false;  ///< They are the whole host's, since cgroup v1 forgets a kill with its VM.
};

}  // namespace sliceprobe

#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/bytes.hpp"
#include "base/id_set.hpp"
#include "model/host/slice.hpp"

namespace sliceprobe {

/// One `NUMA_NODE` of a VM, and where oned has put it.
struct OnedCell {
    Bytes memory;
    CpuSet cpus;  ///< Also of a VM with only `NODE_AFFINITY` or hugepages, which no core shows.
    std::optional<unsigned> node;
    std::optional<unsigned> memory_node;

    /// Whether oned takes its memory off `memory_node` when the VM leaves.
    bool is_placed() const { return node && memory_node && !cpus.empty(); }
};

/// A VM, from `onevm list -x --extended`.
struct OnedVm {
    enum class State {
        running,
        powered_off,
        suspended,
        pending,
        failed_at_first_boot,
        failed_to_boot,     ///< With disks that it has used.
        failed_to_restore,  ///< With a checkpoint too.
        other,
    };

    std::int64_t id = 0;
    std::optional<std::uint64_t> host;  ///< Where it has its place. Of a migration, the target.
    State state = State::other;
    unsigned vcpus = 1;
    Bytes memory;
    Bytes page_size;  ///< Zero without hugepages.
    std::optional<unsigned> affinity;
    bool pinned = false;
    bool whole_cores = false;      ///< `PIN_POLICY=CORE`.
    bool needs_scheduler = false;  ///< It has requirements or a group, which a manual deploy passes over.
    bool is_blocked = false;       ///< It has `ONEDRS_BLOCKED`.
    bool blocked_by_us = false;
    std::vector<OnedCell> cells;

    CpuSet cpus() const {
        CpuSet all;
        for (const auto& cell : cells) all = all | cell.cpus;
        return all;
    }
    NodeSet memory_nodes() const {
        NodeSet all;
        for (const auto& cell : cells) {
            if (const auto home = cell.memory_node ? cell.memory_node : cell.node) all.insert(*home);
        }
        return all;
    }
};

}  // namespace sliceprobe

#pragma once

#include "base/command_line.hpp"
#include "slicectl/exec/cpu_pool.hpp"

namespace sliceprobe {

/// The options of `exec`, before any is held against a host.
struct ExecRequest {
    std::optional<CpuSet> initial;
    std::optional<CpuSet> final;
    std::optional<std::string> slice;
    std::optional<std::uint64_t> quota;  ///< Microseconds of CPU time for each second.
    std::optional<CpuPools> pools;
    std::string pool;
    PoolRequest from_pool;
    std::optional<std::string> vm_slice;

    /// `--slice` with `--count`, and no file.
    bool slice_is_pool() const { return !pools && from_pool.count; }
    bool is_exclusive() const {
        return pools ? pools->named(pool).type == PoolType::exclusive : slice_is_pool();
    }
};

ExecRequest parse_exec_request(const CommandLine& line);

}  // namespace sliceprobe

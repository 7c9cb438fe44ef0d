#pragma once

#include "parsers/kernel/process.hpp"
#include "slicectl/exec/cpu_pool.hpp"

namespace sliceprobe {

/// Exclusive cores and the workload that has them.
struct Claim {
    ProcessId holder;
    std::string pool;
    std::string program;
    Grant grant;
    bool marked = true;  ///< Its processes carry its mark. Stored claims may lack one.
};

std::string claim_text(const Claim& claim);
/// None for one that is cut short.
std::optional<Claim> parse_claim(const ProcessId& holder, const File& file);

/// In place of a claim that cannot be read while its holder runs. It has the cores that are in doubt: any
/// that `text` still names, and those that the holder was given or is tied to.
Claim claim_in_doubt(const FileSource& host, const ProcessId& holder, std::string_view text);

/// A number that tells a workload's processes from all others. They carry it as their soft limit on file
/// locks, which Linux has not enforced since 2.4.25. That passes through fork and exec, anyone can read it,
/// and no daemon rewrites it as it does its environment or closes it as it does its descriptors.
std::uint64_t mark_of(const ProcessId& holder);
/// The same in the environment, for a workload that passes through su, which resets the limits.
constexpr const char* claim_variable = "SLICECTL_CLAIM";

/// Those claims whose workload still has a process on `host`.
std::vector<Claim> standing_claims(const FileSource& host, std::vector<Claim> claims);

CpuSet taken_cores(const std::vector<Claim>& claims);

}  // namespace sliceprobe

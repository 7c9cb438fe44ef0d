#pragma once

#include "model/exclusive/holding.hpp"
#include "parsers/kernel/process.hpp"

namespace sliceprobe {

/// Has a file for each claim. A claim lapses when its workload ends, so no daemon need release it.
constexpr const char* default_claims_folder = "/run/lock/sliceprobe";

/// Exclusive cores and the workload that has them.
struct Claim {
    ProcessId holder;  ///< The process that made it, which may have ended since.
    std::string pool;
    std::string program;
    Grant grant;
};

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

/// The parts of a process that show which claim it belongs to.
struct Traces {
    ProcessId id;
    std::string cgroups;
    std::string limits;
    std::string environment;  ///< With a NUL before each variable.

    bool show(const Claim& claim) const;
};

/// None for a kernel thread, and for a process that has ended or that started before `earliest`.
std::optional<Traces> traces_of(const Task& process, std::uint64_t earliest = 0);

/// The files through which to look at every process of a host. While a host is recorded they are those of the
/// first thread, which the recording drops again. So it does not end up with every process.
Task passing_look_at(const FileSource& host, pid_t pid);

bool still_runs(const FileSource& host, const ProcessId& process);

/// Those claims whose workload still has a process on `host`.
std::vector<Claim> standing_claims(const FileSource& host, std::vector<Claim> claims);

/// The names in a folder of claims. An absent folder has none.
std::vector<std::string> list_claims(const FileSource& host, const std::string& folder);

/// Those that stand. To find a daemon's processes takes a look at every process, so a caller that cares only
/// for some CPUs names them in `touching`.
std::vector<Claim> read_claims(const FileSource& host, const std::string& folder,
                               const std::optional<CpuSet>& touching = {});

CpuSet taken_cores(const std::vector<Claim>& claims);

}  // namespace sliceprobe

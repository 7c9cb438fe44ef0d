#pragma once

#include "model/exclusive/holding.hpp"
#include "parsers/kernel/process.hpp"

namespace sliceprobe {

/// It has a file for each claim. A claim stands while its workload runs, so it needs no daemon.
constexpr const char* default_claims_folder = "/run/lock/sliceprobe";

/// Exclusive cores and the workload that has them.
struct Claim {
    ProcessId holder;  ///< The process that made it, which may have ended since.
    std::string pool;
    std::string program;
    Grant grant;
    bool marked = true;  ///< Its processes carry its mark. Stored claims may lack one.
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

/// What shows whose a process is.
struct Traces {
    ProcessId id;
    std::string cgroups;
    std::string limits;
    std::optional<std::string> environment;  ///< With a NUL before each variable.
    std::optional<CpuSet> cpus;

    bool show(const Claim& claim) const;
};

/// None for a kernel thread, and for a process that has ended or that started before `earliest`.
std::optional<Traces> traces_of(const Task& process, std::uint64_t earliest = 0);

/// For a look at every process. A recording keeps nothing of it once it is forgotten, and other readers'
/// files of that process stay.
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

#pragma once

#include <chrono>

#include "model/capacity/usage.hpp"
#include "model/host/host.hpp"
#include "model/host/surroundings.hpp"
#include "parsers/cgroup/tree.hpp"

namespace sliceprobe {

// An absent slice uses nothing. If no controller counts a slice, these two give the use of its nearest
// ancestor that is counted, or else that of the whole host.
MemoryUse read_memory_use(const FileSource& source, const Host& host);
CpuSample sample_cpu(const FileSource& source, const Slice& slice, std::chrono::milliseconds interval);

// The hugetlb controller shows who holds hugepages. systemd does not enable it, so on most hosts these two
// ask the processes. While no page is in use, they read nothing.
Bytes read_pages_held_inside(const FileSource& source, const CgroupTree& tree, const Host& host);
/// Fills `pages_outside` and `pages_of_qemus`. Pages whose size or node is not shown count in every pool that
/// they could be from.
void read_pages_outside(const FileSource& source, const CgroupTree& tree, Host& host);

/// The kills for lack of memory in a group and below it. None for a group that has no such counter.
std::optional<OomCounters> read_kills_in(const FileSource& source, const CgroupTree& tree,
                                         const CgroupPath& path);
/// The same for the VMs' slice. cgroup v1 counts a kill only in the victim's own group, which is removed with
/// the VM. So on v1 this counts every kill on the host, less those that other groups show.
std::optional<OomCounters> read_kills_of_vms(const FileSource& source, const CgroupTree& tree,
                                             const CgroupPath& slice);

/// The kernel has written one line for each kill since 4.19, which starts `oom-kill:constraint=`.
std::vector<OomKill> parse_oom_kills(std::string_view log);
/// Empty unless the host is live and this user may read the kernel's log. It leaves the log as it is.
std::vector<OomKill> read_oom_kills(const FileSource& source);

}  // namespace sliceprobe

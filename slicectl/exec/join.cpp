#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <map>

#include "base/waiting.hpp"
#include "base/write.hpp"
#include "parsers/cgroup/controllers.hpp"
#include "parsers/exclusive/claim.hpp"
#include "slicectl/exec/group.hpp"
#include "slicectl/system/scheduler.hpp"
#include "slicectl/system/self.hpp"

namespace sliceprobe {
namespace {

constexpr std::uint64_t periods_per_second = 10;          // The kernel's default period is 100 ms.
constexpr std::chrono::seconds time_for_other_joins(30);  // A script may start many workloads at once.

void write_setting(const std::string& path, const std::string& value) {
    const Descriptor fd(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!fd) fail_with_errno(path, "open");
    write_all(fd.get(), value, fmt::format("{}: '{}'", path, value));
}

void make_cgroup(const std::string& folder) {
    if (::mkdir(folder.c_str(), 0755) != 0 && errno != EEXIST) fail_with_errno(folder, "create");
}

// The kernel refuses to remove a group that holds a process. A group whose maker still runs is left alone,
// since the maker may be about to join it.
void remove_ended_groups(const FileSource& host, const std::string& folder) {
    for (const auto& name : host.list(folder, Entries::folders)) {
        const auto maker = ProcessId::from_tag(name);
        if (maker && !still_runs(host, *maker)) ::rmdir(fmt::format("{}/{}", folder, name).c_str());
    }
}

void enable_in(const std::vector<Level>& above, const std::string& controller) {
    for (const auto& level : above) write_setting(level.folder + "/cgroup.subtree_control", '+' + controller);
}

// A new v1 cpuset is empty, and takes no process until it has CPUs and nodes.
void set_cpuset(const Hierarchy& hierarchy, const std::vector<Level>& above, const std::string& folder,
                const CpuSet& own) {
    if (hierarchy.is_v2()) {
        if (own.empty()) return;
        enable_in(above, "cpuset");
        return write_setting(folder + "/cpuset.cpus", own.ranges());
    }
    const Controller parent(live_host(), hierarchy, above.back().path);
    const auto file = [&](const char* name) { return folder + '/' + parent.cpuset_file(name); };
    if (const auto cpus = parent.effective_cpus())
        write_setting(file("cpus"), (own.empty() ? cpus->value : own).ranges());
    if (const auto mems = parent.effective_mems()) write_setting(file("mems"), mems->value.ranges());
}

void set_quota(const Hierarchy& hierarchy, const std::vector<Level>& above, const std::string& folder,
               std::uint64_t quota) {
    const auto period = 1'000'000 / periods_per_second;
    if (hierarchy.is_v2()) {
        enable_in(above, "cpu");
        write_setting(folder + "/cpu.max", fmt::format("{} {}", quota / periods_per_second, period));
    } else {
        write_setting(folder + "/cpu.cfs_period_us", std::to_string(period));
        write_setting(folder + "/cpu.cfs_quota_us", std::to_string(quota / periods_per_second));
    }
}

// `above` are the levels that must hand the controllers down, and the last is the parent.
void join_child(const WorkloadGroup& group, const Hierarchy& hierarchy, const std::vector<Level>& above,
                const ProcessId& process, const CpuSet& cpuset) {
    remove_ended_groups(live_host(), above.back().folder);
    const auto folder = above.back().folder + '/' + process.tag();
    const auto has = [&](const std::optional<Hierarchy>& controller) {
        return controller && controller->mount == hierarchy.mount;
    };
    make_cgroup(folder);
    try {
        if (has(group.tree.cpuset)) set_cpuset(hierarchy, above, folder, cpuset);
        if (group.limits.quota && has(group.tree.cpu))
            set_quota(hierarchy, above, folder, *group.limits.quota);
        write_setting(folder + "/cgroup.procs", std::to_string(process.pid));
    } catch (const Error&) {
        ::rmdir(folder.c_str());
        throw;
    }
}

// Only a cgroup without processes can hand controllers down, so the service's all move to a leaf.
void empty_into_leaf(const std::string& folder) {
    constexpr int most_rounds = 100;  // A process may fork meanwhile.
    for (int round = 0; round < most_rounds; ++round) {
        const auto pids = words_in(live_host(), folder + "/cgroup.procs");
        if (pids.empty()) return;
        // An earlier command may have left controllers on, and until they are off no child takes a process.
        if (round == 0) write_setting(folder + "/cgroup.subtree_control", "-cpuset -cpu");
        make_cgroup(folder + "/others");
        for (const auto& pid : pids) {
            try {
                write_setting(folder + "/others/cgroup.procs", pid);
            } catch (const Error&) {
                if (live_host().has_folder("/proc/" + pid)) throw;
            }
        }
    }
    throw Error({folder}, "new processes keep appearing in it");
}

void join_delegated(const WorkloadGroup& group, const ProcessId& process, const CpuSet& cpuset) {
    const Level service{group.service_cgroup, group.tree.unified->folder_of(group.service_cgroup)};
    const Descriptor lock = lock_for("slicectl exec", service.folder, time_for_other_joins);
    empty_into_leaf(service.folder);
    join_child(group, *group.tree.unified, {service}, process, cpuset);
}

bool systemd_manages(const Hierarchy& hierarchy) {
    return hierarchy.is_v2() ||
           !(hierarchy.mount.has_option("cpuset") || hierarchy.mount.has_option("hugetlb"));
}

std::map<pid_t, CpuSet> affinities_below(const std::string& folder) {
    std::map<pid_t, CpuSet> affinities;
    for (std::vector<std::string> waiting{folder}; !waiting.empty();) {
        const std::string cgroup = std::move(waiting.back());
        waiting.pop_back();
        for (const auto& word : words_in(live_host(), cgroup + "/cgroup.threads")) {
            // A thread of another PID namespace is listed as 0.
            const auto thread = static_cast<pid_t>(parse_unsigned(word, {cgroup}, INT32_MAX));
            if (auto cpus = thread == 0 ? std::nullopt : affinity_of(thread))
                affinities[thread] = std::move(*cpus);
        }
        for (const auto& name : live_host().list(cgroup, Entries::folders))
            waiting.push_back(fmt::format("{}/{}", cgroup, name));
    }
    return affinities;
}

// Before Linux 6.2, turning the cpuset controller on or off in a cgroup unpins every thread below it. Where
// the group's cpuset will turn it on, this returns the pins to restore. It also has systemd leave the
// controller on, since nobody would be there to restore the pins when the workload ends.
std::map<pid_t, CpuSet> prepare_for_cpuset(const WorkloadGroup& group, const ProcessId& process) {
    if (!group.limits.cpuset || !group.tree.cpuset->is_v2()) return {};
    CgroupPath parent = group.stays ? group.service_cgroup : group.slice;
    if (group.stays && !group.delegated) parent = parent.ancestor(parent.depth() - 1);
    for (const auto& level : group.tree.cpuset->levels(live_host(), parent)) {
        if (lists_cpuset(live_host(), level.folder + "/cgroup.subtree_control")) continue;
        if ((group.as_scope || group.stays) && !group.delegated) hold_cpusets_on(parent, process);
        return affinities_below(level.folder);
    }
    return {};
}

}  // namespace

bool is_joined(const WorkloadGroup& group) {
    return group.stays && !group.limits.cpuset && !group.limits.quota &&
           std::ranges::all_of(group.tree.all(), systemd_manages);
}

void join_group(const WorkloadGroup& group, const ProcessId& process, const CpuSet& cpus) {
    const CpuSet cpuset = group.limits.cpuset ? cpus : CpuSet{};
    const CpuSet through_systemd = group.limits.cpuset && group.tree.cpuset->is_v2() ? cpus : CpuSet{};
    const auto pins = prepare_for_cpuset(group, process);
    if (group.delegated) {
        join_delegated(group, process, cpuset);
    } else if (group.stays) {
        limit_service(group, process, through_systemd);
    } else if (group.as_scope) {
        start_scope(group, process, through_systemd);
    }
    // Where a hierarchy lacks the slice, the group goes below the nearest ancestor, whose limits apply.
    for (const auto& hierarchy : group.tree.all()) {
        if (!(group.as_scope || group.stays) || !systemd_manages(hierarchy))
            join_child(group, hierarchy, hierarchy.levels(live_host(), group.slice), process, cpuset);
    }
    for (const auto& [thread, before] : pins) {
        const CpuSet now = affinity_of(thread).value_or(before);
        if (now != before && (before - now).empty()) try_set_affinity(thread, before);
    }
}

}  // namespace sliceprobe

#include "slicectl/exec/group.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cerrno>

#include "base/waiting.hpp"
#include "base/write.hpp"
#include "parsers/cgroup/controllers.hpp"
#include "slicectl/system/self.hpp"
#include "slicectl/system/subprocess.hpp"
#include "slicectl/system/systemd.hpp"

namespace sliceprobe {
namespace {

constexpr std::uint64_t periods_per_second = 10;
constexpr std::chrono::seconds systemd_timeout(30);

void write_setting(const std::string& path, const std::string& value) {
    const Descriptor fd(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!fd) fail_with_errno(path, "open");
    write_all(fd.get(), value, fmt::format("{}: '{}'", path, value));
}

// The kernel refuses to remove a group that holds a process. One whose maker still runs may be about to.
void remove_ended_groups(const FileSource& host, const std::string& folder) {
    for (const auto& name : host.list(folder, Entries::folders)) {
        const auto maker = ProcessId::from_tag(name);
        if (maker && !is_running(host, *maker)) ::rmdir(fmt::format("{}/{}", folder, name).c_str());
    }
}

// A new v1 cpuset is empty, and takes no process until it has CPUs and nodes.
void inherit_cpuset(const FileSource& host, const Hierarchy& hierarchy, const Level& parent,
                    const std::string& folder) {
    const Controller cpuset(host, hierarchy, parent.path);
    const auto file = [&](const char* name) { return folder + '/' + cpuset.cpuset_file(name); };
    if (const auto cpus = cpuset.effective_cpus()) write_setting(file("cpus"), cpus->value.ranges());
    if (const auto mems = cpuset.effective_mems()) write_setting(file("mems"), mems->value.ranges());
}

void set_quota(const Hierarchy& hierarchy, const std::vector<Level>& above, const std::string& folder,
               std::uint64_t quota) {
    const auto period = 1'000'000 / periods_per_second;
    if (hierarchy.is_v2()) {
        for (const auto& level : above) write_setting(level.folder + "/cgroup.subtree_control", "+cpu");
        write_setting(folder + "/cpu.max", fmt::format("{} {}", quota / periods_per_second, period));
    } else {
        write_setting(folder + "/cpu.cfs_period_us", std::to_string(period));
        write_setting(folder + "/cpu.cfs_quota_us", std::to_string(quota / periods_per_second));
    }
}

// Where a hierarchy lacks the slice, its nearest ancestor's limits are the slice's, so the group goes there.
void join_child(const WorkloadGroup& group, const Hierarchy& hierarchy, const ProcessId& process) {
    const FileSource& host = live_host();
    const auto above = hierarchy.levels(host, group.slice);
    remove_ended_groups(host, above.back().folder);
    const auto folder = above.back().folder + '/' + process.tag();
    if (::mkdir(folder.c_str(), 0755) != 0 && errno != EEXIST) fail_with_errno(folder, "create");
    try {
        if (!hierarchy.is_v2() && hierarchy.mount.has_option("cpuset")) {
            inherit_cpuset(host, hierarchy, above.back(), folder);
        }
        if (group.quota && group.tree.cpu && hierarchy.mount == group.tree.cpu->mount) {
            set_quota(hierarchy, above, folder, *group.quota);
        }
        write_setting(folder + "/cgroup.procs", std::to_string(process.pid));
    } catch (const Error&) {
        ::rmdir(folder.c_str());
        throw;
    }
}

void join_scope(const WorkloadGroup& group, const ProcessId& process) {
    const std::string scope = process.tag() + ".scope";
    std::vector<std::string> call{"busctl",
                                  "call",
                                  "--",
                                  "org.freedesktop.systemd1",
                                  "/org/freedesktop/systemd1",
                                  "org.freedesktop.systemd1.Manager",
                                  "StartTransientUnit",
                                  "ssa(sv)a(sa(sv))",
                                  scope,
                                  "fail",
                                  group.quota ? "4" : "3"};
    const auto property = [&](std::initializer_list<std::string> words) { call.insert(call.end(), words); };
    property({"PIDs", "au", "1", std::to_string(process.pid)});
    property({"Slice", "s", group.slice.unit().value_or("-.slice")});
    property({"CollectMode", "s", "inactive-or-failed"});
    if (group.quota) property({"CPUQuotaPerSecUSec", "t", std::to_string(*group.quota)});
    call.emplace_back("0");
    run_program(call, systemd_timeout, mebibyte);

    // The call returns once the job is queued.
    const bool joined = Deadline(systemd_timeout).poll_until([&] {
        const auto cgroups = Task(live_host(), process.pid).read("cgroup");
        return cgroups && cgroups->text.find('/' + scope) != std::string::npos;
    });
    if (!joined) throw Error(fmt::format("systemd did not start {}; see its journal", scope));
}

bool systemd_manages(const Hierarchy& hierarchy) {
    return hierarchy.is_v2() ||
           !(hierarchy.mount.has_option("cpuset") || hierarchy.mount.has_option("hugetlb"));
}

// A service that leaves its children alone when it stops, as sshd and cron do, only starts sessions.
bool only_starts_sessions(const std::string& service, pid_t caller) {
    auto properties = unit_properties(service, "KillMode,MainPID");
    return (properties["KillMode"] == "process" || properties["KillMode"] == "none") &&
           properties["MainPID"] != std::to_string(caller);
}

}  // namespace

WorkloadGroup plan_group(const FileSource& source, const Slice& slice, std::optional<std::uint64_t> quota,
                         pid_t caller) {
    const bool under_systemd = source.has_folder("/run/systemd/system");
    WorkloadGroup group{.tree = read_cgroup_tree(source),
                        .slice = slice.path,
                        .as_scope = under_systemd && (slice.path.unit() || slice.path.is_root()),
                        .quota = quota};
    // systemd stops a service by its cgroup, and loses a process that leaves it.
    for (const auto& [controllers, path] :
         under_systemd ? Task(source, caller).cgroups() : std::vector<Membership>{}) {
        if (controllers != (group.tree.systemd ? "name=systemd" : "")) continue;
        for (const auto& folder : path.parts()) {
            if (is_one_workload(folder)) group.service = folder.ends_with(".service") ? folder : "";
        }
        group.stays = !group.service.empty() && slice.path.holds(path);
    }
    if (!group.service.empty() && !group.stays &&
        !(source.is_live() && only_starts_sessions(group.service, caller))) {
        throw Error(fmt::format(
            "the command would leave {}, so systemd could not stop it; put Slice={} in that unit, or to part "
            "from it on purpose, run this under 'systemd-run --scope'",
            group.service, slice.path.name()));
    }
    if (group.tree.all().empty()) throw Error("no cgroup is mounted, so there is no slice to join");
    if (!slice.exists && !group.as_scope)
        throw Error(fmt::format("slice '{}' does not exist yet", slice.name));
    if (quota && !group.tree.cpu && source.is_live())
        throw Error("--quota needs the cpu controller, which is not mounted");
    return group;
}

void join_group(const WorkloadGroup& group, const ProcessId& process) {
    if (group.as_scope && !group.stays) join_scope(group, process);
    if (group.stays && group.quota) {
        systemctl({"set-property", "--runtime", "--", group.service,
                   fmt::format("CPUQuota={}.{:02}%", *group.quota / 10'000, *group.quota / 100 % 100)});
    }
    for (const auto& hierarchy : group.tree.all()) {
        if (!(group.as_scope || group.stays) || !systemd_manages(hierarchy))
            join_child(group, hierarchy, process);
    }
}

}  // namespace sliceprobe

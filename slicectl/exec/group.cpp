#include "slicectl/exec/group.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "slicectl/system/systemd.hpp"

namespace sliceprobe {
namespace {

// A service that leaves its children alone when it stops, as sshd and cron do, only starts sessions.
bool only_starts_sessions(const std::string& service, pid_t caller) {
    auto properties = unit_properties(service, "KillMode,MainPID");
    return (properties["KillMode"] == "process" || properties["KillMode"] == "none") &&
           properties["MainPID"] != std::to_string(caller);
}

// systemd stops a service by its cgroup, and loses a process that leaves it.
void find_service(const FileSource& source, pid_t caller, WorkloadGroup& group) {
    for (const auto& [controllers, path] : Task(source, caller).cgroups()) {
        if (controllers != (group.tree.systemd ? "name=systemd" : "")) continue;
        for (std::size_t depth = 1; depth <= path.depth(); ++depth) {
            const std::string& folder = path.parts()[depth - 1];
            if (!is_one_workload(folder) || ProcessId::from_tag(folder)) continue;
            group.service = folder.ends_with(".service") ? folder : "";
            group.service_cgroup = path.ancestor(depth);
        }
        group.stays = !group.service.empty() && group.slice.holds(path);
    }
}

ServiceRights read_rights(const FileSource& source, const WorkloadGroup& group, pid_t caller) {
    auto unit = unit_properties(group.service, "MainPID,ControlPID,SubState,Delegate,BoundBy,AllowedCPUs");
    const std::string pid = std::to_string(caller);
    // The command of a forking service is its control process until it has forked.
    ServiceRights rights{.is_root = ::geteuid() == 0,
                         .is_its_command = unit["MainPID"] == pid ||
                                           (unit["ControlPID"] == pid && unit["SubState"] == "start"),
                         .has_release = std::ranges::any_of(typed_words(unit["BoundBy"]), is_release_unit),
                         .own_cpus = unit["AllowedCPUs"]};
    if (unit["Delegate"] == "yes" && group.tree.unified)
        rights.delegated =
            words_in(source, group.tree.unified->folder_of(group.service_cgroup) + "/cgroup.controllers");
    return rights;
}

// On v2 a cgroup that holds processes cannot give its children a cpuset.
std::string hindrance_to_cpusets(const FileSource& source, const WorkloadGroup& group) {
    const auto& cpuset = group.tree.cpuset;
    if (cpuset && (!cpuset->is_v2() || !source.is_live())) return "";
    if (!cpuset || !lists_cpuset(source, cpuset->mount.point + "/cgroup.controllers"))
        return "the cpuset controller is not available";
    if (group.as_scope || group.stays) return "";
    for (const auto& level : cpuset->levels(source, group.slice)) {
        if (source.read(level.folder + "/cgroup.type") &&
            !words_in(source, level.folder + "/cgroup.procs").empty())
            return fmt::format("{} holds processes itself; move them into a child of it", level.folder);
    }
    return "";
}

}  // namespace

// The kernel gives a list of processes in several reads, which `read_condensed` makes to the end.
std::vector<std::string> words_in(const FileSource& source, const std::string& path) {
    try {
        const auto whole = [](std::string_view line) { return std::string(line) + ' '; };
        return typed_words(source.read_condensed(path, 16 * mebibyte, whole).value_or(File{}).text);
    } catch (const Changed&) {
        return {};
    }
}

bool lists_cpuset(const FileSource& source, const std::string& path) {
    return std::ranges::count(words_in(source, path), "cpuset") != 0;
}

const char* WorkloadGroup::kind() const {
    if (stays) return delegated ? "delegated" : "service";
    return as_scope ? "scope" : "cgroup";
}

void plan_limits_in_service(WorkloadGroup& group) {
    const ServiceRights& rights = group.rights;
    // systemd leaves v1's cpusets alone, so the workload gets a child there, as it does without systemd.
    const bool cpuset = group.limits.cpuset && group.tree.cpuset->is_v2();
    std::vector<std::string> needed;
    if (cpuset) needed.emplace_back("cpuset");
    if (group.limits.quota) needed.emplace_back("cpu");
    // A cpuset on the service itself would also confine a script that called us, and all else that it starts.
    if (needed.empty() || (rights.is_root && (rights.is_its_command || !cpuset))) return;
    group.delegated = std::ranges::all_of(
        needed, [&](const std::string& name) { return std::ranges::count(rights.delegated, name) != 0; });
    if (group.delegated) return;

    const auto line = group.limits.quota && !group.tree.cpu->is_v2()
                          ? quota_setting(*group.limits.quota) + " in place of --quota"
                          : fmt::format("Delegate={}", fmt::join(needed, " "));
    const auto advice =
        fmt::format("{} {}, so its unit needs this under [Service]: {}", group.service,
                    rights.is_root ? "runs other commands too" : "does not run as root", line);
    if (group.limits.quota && !rights.is_root) throw Error("cannot set the quota: " + advice);
    group.limits.cpuset = false;
    group.no_cpuset = advice;
}

WorkloadGroup plan_group(const FileSource& source, const Slice& slice, const GroupLimits& limits,
                         pid_t caller) {
    const bool under_systemd = source.has_folder("/run/systemd/system");
    WorkloadGroup group{.tree = read_cgroup_tree(source),
                        .slice = slice.path,
                        .limits = limits,
                        .as_scope = under_systemd && (slice.path.unit() || slice.path.is_root())};
    if (under_systemd) find_service(source, caller, group);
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
    if (limits.quota && !group.tree.cpu && source.is_live())
        throw Error("--quota needs the cpu controller, which is not mounted");
    if (limits.cpuset) group.no_cpuset = hindrance_to_cpusets(source, group);
    if (!group.no_cpuset.empty()) group.limits.cpuset = false;
    if (group.stays && source.is_live() && (group.limits.cpuset || limits.quota)) {
        group.rights = read_rights(source, group, caller);
        plan_limits_in_service(group);
    }
    return group;
}

}  // namespace sliceprobe

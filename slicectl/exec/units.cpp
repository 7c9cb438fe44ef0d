#include <fmt/format.h>

#include "base/waiting.hpp"
#include "slicectl/exec/group.hpp"
#include "slicectl/system/self.hpp"
#include "slicectl/system/subprocess.hpp"
#include "slicectl/system/systemd.hpp"

namespace sliceprobe {
namespace {

constexpr std::chrono::seconds systemd_timeout(30);  // A little more than D-Bus's own 25 s.
constexpr std::string_view release_suffix = "-release.service";

/// In the words of `busctl`: a name, a D-Bus type, and a value, in which each array starts with its length.
using UnitProperty = std::vector<std::string>;

// It returns once the job is queued.
void start_transient_unit(const std::string& name, std::vector<UnitProperty> properties) {
    properties.push_back({"CollectMode", "s", "inactive-or-failed"});
    std::vector<std::string> call{"busctl",
                                  "call",
                                  "--",
                                  "org.freedesktop.systemd1",
                                  "/org/freedesktop/systemd1",
                                  "org.freedesktop.systemd1.Manager",
                                  "StartTransientUnit",
                                  "ssa(sv)a(sa(sv))",
                                  name,
                                  "fail",
                                  std::to_string(properties.size())};
    for (const auto& property : properties) call.insert(call.end(), property.begin(), property.end());
    call.emplace_back("0");
    run_program(call, systemd_timeout);
}

// A service that is active without any process, and runs these commands when it stops.
void start_idle_service(const std::string& name, const std::vector<std::vector<std::string>>& at_stop,
                        std::vector<UnitProperty> properties) {
    UnitProperty commands{"ExecStop", "a(sasb)", std::to_string(at_stop.size())};
    for (const auto& words : at_stop) {
        commands.push_back(find_program(words.front()).value_or(words.front()));
        commands.push_back(std::to_string(words.size()));
        commands.insert(commands.end(), words.begin(), words.end());
        commands.emplace_back("true");  // Its failure is ignored.
    }
    properties.insert(properties.end(), {{"Type", "s", "oneshot"},
                                         {"RemainAfterExit", "b", "true"},
                                         {"DefaultDependencies", "b", "false"},
                                         {"IgnoreOnIsolate", "b", "true"},
                                         commands});
    start_transient_unit(name, std::move(properties));
}

UnitProperty allowed_cpus_property(const CpuSet& cpus) {
    std::vector<unsigned> bytes(cpus.highest() / 8 + 1);
    for (const unsigned cpu : cpus) bytes[cpu / 8] |= 1U << cpu % 8;
    UnitProperty property{"AllowedCPUs", "ay", std::to_string(bytes.size())};
    for (const unsigned byte : bytes) property.push_back(std::to_string(byte));
    return property;
}

// A runtime property would still be there at the service's next start. So a unit that is bound to the service
// takes it back. `Before=` has that happen after the service's stop, and before its next start.
void release_cpuset_at_stop(const WorkloadGroup& group, const ProcessId& process) {
    const std::string& service = group.service;
    std::vector<std::vector<std::string>> commands{
        {"systemctl", "set-property", "--runtime", "--", service, "AllowedCPUs=" + group.rights.own_cpus}};
    // That command leaves a drop-in, which would cancel an AllowedCPUs= that the unit gains later. So it is
    // emptied. If it were deleted or got a new time, systemctl would ask for a reload.
    if (group.rights.own_cpus.empty()) {
        commands.push_back({"cp", "--preserve=timestamps", "/dev/null",
                            fmt::format("/run/systemd/system.control/{}.d/50-AllowedCPUs.conf", service)});
    }
    start_idle_service(process.tag().append(release_suffix), commands,
                       {{"Description", "s", "Take the cpuset from " + service + " when it stops"},
                        {"BindsTo", "as", "1", service},
                        {"Before", "as", "1", service}});
}

}  // namespace

void start_scope(const WorkloadGroup& group, const ProcessId& process, const CpuSet& cpuset) {
    const std::string scope = process.tag() + ".scope";
    std::vector<UnitProperty> properties{{"PIDs", "au", "1", std::to_string(process.pid)},
                                         {"Slice", "s", group.slice.unit().value_or("-.slice")}};
    if (const auto& quota = group.limits.quota)
        properties.push_back({"CPUQuotaPerSecUSec", "t", std::to_string(*quota)});
    if (!cpuset.empty()) properties.push_back(allowed_cpus_property(cpuset));
    start_transient_unit(scope, std::move(properties));

    const bool joined = Deadline(systemd_timeout).poll_until([&] {
        const auto cgroups = Task(live_host(), process.pid).read("cgroup");
        return cgroups && cgroups->text.find('/' + scope) != std::string::npos;
    });
    if (!joined) throw Error(fmt::format("systemd did not start {}; see its journal", scope));
}

void limit_service(const WorkloadGroup& group, const ProcessId& process, const CpuSet& cpuset) {
    if (cpuset.empty() && !group.limits.quota) return;
    std::vector<std::string> words{"set-property", "--runtime", "--", group.service};
    if (!cpuset.empty()) {
        if (!group.rights.has_release) release_cpuset_at_stop(group, process);
        words.push_back("AllowedCPUs=" + cpuset.ranges());
    }
    if (group.limits.quota) words.push_back(quota_setting(*group.limits.quota));
    systemctl(std::move(words));
}

// systemd keeps a controller on for as long as any unit of the slice asks for it.
void hold_cpusets_on(const CgroupPath& slice, const ProcessId& process) {
    const std::string unit = slice.unit().value_or("-.slice");
    start_idle_service(process.tag() + "-cpusets.service", {{"true"}},
                       {{"Description", "s", "Keep the cpuset controller on in " + unit},
                        {"Slice", "s", unit},
                        {"DelegateControllers", "as", "1", "cpuset"}});
}

bool is_release_unit(const std::string& unit) {
    return unit.ends_with(release_suffix) &&
           ProcessId::from_tag(std::string_view(unit).substr(0, unit.size() - release_suffix.size()));
}

std::string quota_setting(std::uint64_t microseconds) {
    return fmt::format("CPUQuota={}.{:02}%", microseconds / 10'000, microseconds / 100 % 100);
}

}  // namespace sliceprobe

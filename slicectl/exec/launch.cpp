#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/process.hpp"
#include "base/quoting.hpp"
#include "base/waiting.hpp"
#include "slicectl/exec/placement.hpp"
#include "slicectl/system/scheduler.hpp"
#include "slicectl/system/self.hpp"
#include "slicectl/system/subprocess.hpp"

namespace sliceprobe {
namespace {

// Sets exactly `cpus`, or names those that the kernel has refused or left out. `option` is their source.
void set_affinity(pid_t pid, const CpuSet& cpus, std::string_view option) {
    const bool applied = try_set_affinity(pid, cpus) == 0;
    if (!applied && errno != EINVAL) fail_with_errno(option, "set the affinity");
    const CpuSet refused = applied ? cpus - affinity_of(pid).value_or(CpuSet{}) : cpus;
    if (!refused.empty()) {
        throw Error({option},
                    fmt::format("CPU {} is offline or outside the cgroup's cpuset", refused.ranges()));
    }
}

// To the whole cpuset of the process's cgroup. Newer kernels would otherwise keep the caller's mask.
void reset_affinity(pid_t pid) {
    if (try_set_any_cpu(pid) != 0) fail_with_errno("affinity", "reset");
}

using Variables = std::vector<std::pair<const char*, std::string>>;

Variables variables_of(const Placement& placement) {
    if (!placement.pool) return {};
    Variables variables{{"CPU_POOLS", std::string(name_of(*placement.pool))}};
    if (placement.pool == PoolType::exclusive)
        variables.emplace_back("EXCLUSIVE_CPUS", placement.grant.cpus.commas());
    if (placement.pool == PoolType::shared)
        variables.emplace_back("SHARED_CPUS", placement.grant.cpus.commas());
    return variables;
}

void set_final(pid_t pid, const Placement& placement) {
    if (placement.final) {
        set_affinity(pid, *placement.final, placement.pool ? "--pool" : "--final");
    } else {
        reset_affinity(pid);
    }
}

// On v2 a cpuset that its parent cannot serve gets all of the parent's CPUs, with no error.
void require_cpuset(pid_t pid, const CpuSet& cpus) {
    reset_affinity(pid);
    if (const CpuSet allowed = affinity_of(pid).value_or(CpuSet{}); allowed != cpus) {
        throw Error(fmt::format("the command's cgroup has CPU {} after its cpuset was set to {}",
                                allowed.ranges(), cpus.ranges()));
    }
}

// Joining a cpuset resets the affinity on Linux 6.1, so a process that moved itself would run on any of the
// slice's CPUs until it had set its mask again. A helper therefore moves it while it sleeps.
void join_while_asleep(const Placement& placement) {
    constexpr std::chrono::seconds time_to_fall_asleep(60);  // A crowded host can keep it waiting for a CPU.
    constexpr std::string_view done = "done";
    const ProcessId self = this_process();
    Pipe pipe;
    const pid_t helper = start_process("slicectl", [&] {
        std::string answer(done);
        try {
            const bool asleep = Deadline(time_to_fall_asleep).poll_until([&] {
                const auto status = Task(live_host(), self.pid).status();
                if (!status || ::getppid() != self.pid) throw Error("the caller has ended");
                return status->asleep;
            });
            if (!asleep) throw Error("the caller did not go to sleep");
            join_group(*placement.group, self, placement.grant.cpus);
            if (placement.group->limits.cpuset) require_cpuset(self.pid, placement.grant.cpus);
            set_final(self.pid, placement);
        } catch (const std::exception& error) {
            answer = error.what();
        }
        return ::write(pipe.write.get(), answer.data(), answer.size()) > 0 ? 0 : 1;
    });
    pipe.write = Descriptor();
    std::string answer;
    while (read_some(pipe.read.get(), answer)) {
    }
    wait_for_exit(helper);
    if (answer != done) throw Error(answer.empty() ? "the helper process was killed" : answer);
}

}  // namespace

// It really sets the affinity, to learn whether the caller's cgroup allows it. That ends with this process.
std::string rehearse(const Placement& placement, const std::vector<std::string>& command, bool live) {
    if (live && placement.initial) set_affinity(0, *placement.initial, "--initial");
    if (live && !placement.group) set_final(0, placement);

    Variables lines;
    if (placement.initial) lines.emplace_back("INITIAL", placement.initial->ranges());
    if (const auto& group = placement.group) {
        lines.emplace_back("SLICE", group->slice.text());
        lines.emplace_back("GROUP", group->kind());
        if (const auto& quota = group->limits.quota)
            lines.emplace_back("QUOTA", fmt::to_string(static_cast<double>(*quota) / 1e6));
        if (group->limits.cpuset) lines.emplace_back("CPUSET", placement.grant.cpus.ranges());
    }
    const CpuSet whole = placement.within ? *placement.within : affinity_of(0).value_or(CpuSet{});
    lines.emplace_back("FINAL", placement.final.value_or(whole).ranges());
    std::ranges::move(variables_of(placement), std::back_inserter(lines));
    std::vector<std::string> words;
    std::ranges::transform(command, std::back_inserter(words), shell_word);
    lines.emplace_back("COMMAND", fmt::to_string(fmt::join(words, " ")));

    std::string text;
    for (const auto& [name, value] : lines) text += fmt::format("{}={}\n", name, printable(value));
    return text;
}

int launch(const Placement& placement, const std::vector<std::string>& command) {
    if (placement.initial) set_affinity(0, *placement.initial, "--initial");
    if (placement.group && !is_joined(*placement.group)) {
        join_while_asleep(placement);
    } else {
        set_final(0, placement);
    }
    if (placement.pool) {
        ::unsetenv("EXCLUSIVE_CPUS");
        ::unsetenv("SHARED_CPUS");
    }
    for (const auto& [name, value] : variables_of(placement)) ::setenv(name, value.c_str(), 1);
    return become(command);
}

}  // namespace sliceprobe

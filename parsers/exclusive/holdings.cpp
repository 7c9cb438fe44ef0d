#include "parsers/exclusive/holdings.hpp"

#include <unistd.h>

#include <map>

#include "parsers/cgroup/controllers.hpp"
#include "parsers/kernel/topology.hpp"

namespace sliceprobe {
namespace {

struct SeenThread {
    pid_t id = 0;
    std::string name;
    CpuSet cpus;
};

/// A process that belongs to a claim, or that may run on a claimed core.
struct SeenProcess {
    Traces traces;
    CgroupPath cgroup;
    std::vector<SeenThread> threads;
};

// On v1, systemd's own hierarchy is the one that names units.
CgroupPath cgroup_of(const Task& process) {
    CgroupPath deepest;
    for (const auto& [controllers, path] : process.cgroups()) {
        if (controllers == "name=systemd") return path;
        if (path.depth() > deepest.depth()) deepest = path;
    }
    return deepest;
}

std::vector<SeenThread> threads_of(const Task& process, const Task& first, pid_t pid, const CpuSet& online) {
    std::vector<SeenThread> threads;
    const auto add = [&](pid_t id, const Task& thread) {
        if (const auto facts = thread.facts(); facts && facts->cpus)
            threads.push_back({id, facts->name, *facts->cpus & online});
    };
    add(pid, first);
    for (const pid_t id : process.threads()) {
        if (id != pid) add(id, process.thread(id));
    }
    return threads;
}

std::vector<SeenProcess> processes_near(const FileSource& host, const std::vector<Claim>& claims,
                                        const CpuSet& online) {
    const CpuSet taken = taken_cores(claims);
    const auto own = host.can_change() ? host.read_link("/proc/self") : std::nullopt;
    host.forget("/proc/self");
    std::vector<SeenProcess> near;
    for (const pid_t pid : list_processes(host)) {
        if (own == std::to_string(pid)) continue;
        const Task process(host, pid);
        const Task look = passing_look_at(host, pid);
        auto traces = traces_of(look);
        if (!traces) continue;
        auto threads = threads_of(process, look, pid, online);
        const auto may_enter = [&](const SeenThread& thread) { return !(thread.cpus & taken).empty(); };
        if (std::ranges::none_of(threads, may_enter) &&
            std::ranges::none_of(claims, [&](const Claim& claim) { return traces->show(claim); }))
            continue;
        if (!host.is_live() && traces_of(process)) process.facts();  // So a recording keeps these files.
        near.push_back({std::move(*traces), cgroup_of(look), std::move(threads)});
    }
    std::ranges::stable_sort(near, {}, [](const SeenProcess& each) { return each.traces.id.started; });
    return near;
}

std::vector<Intruder> intruders_on(const CpuSet& cores, const std::vector<const SeenProcess*>& strangers) {
    std::map<std::string, std::pair<Intruder, std::size_t>> by_owner;  // With the CPUs that its thread has.
    for (const SeenProcess* process : strangers) {
        const std::string unit = unit_holding(process->cgroup);
        for (const auto& thread : process->threads) {
            const CpuSet shared = cores & thread.cpus;
            if (shared.empty()) continue;
            auto& [intruder, width] = by_owner[unit.empty() ? std::to_string(process->traces.id.pid) : unit];
            if (width == 0 || thread.cpus.size() < width) {
                intruder = {process->cgroup, thread.name, thread.id, intruder.cpus};
                width = thread.cpus.size();
            }
            intruder.cpus = intruder.cpus | shared;
        }
    }
    // A list that is cut short should keep those that have nowhere else to go.
    std::multimap<std::size_t, Intruder> tightest_first;
    for (auto& [owner, entry] : by_owner) tightest_first.emplace(entry.second, std::move(entry.first));
    std::vector<Intruder> intruders;
    intruders.reserve(tightest_first.size());
    for (auto& [width, intruder] : tightest_first) intruders.push_back(std::move(intruder));
    return intruders;
}

}  // namespace

std::vector<Holding> read_holdings(const FileSource& host, const std::vector<Claim>& claims) {
    if (claims.empty()) return {};
    const CpuSet online = read_online_cpus(host);
    const CgroupTree tree = read_cgroup_tree(host);
    const auto cpus_of = [&](const CgroupPath& cgroup) {
        const bool in_sight = tree.cpuset && tree.cpuset->top.holds(cgroup);
        const auto effective =
            in_sight ? Controller(host, tree.cpuset, cgroup).effective_cpus() : std::nullopt;
        return effective ? effective->value & online : online;
    };
    const auto processes = processes_near(host, claims, online);

    std::vector<Holding> holdings;
    for (const auto& claim : claims) {
        Holding holding{claim.pool, claim.program, claim.grant, claim.holder.pid};
        const auto oldest =
            std::ranges::find_if(processes, [&](const SeenProcess& each) { return each.traces.show(claim); });
        if (oldest != processes.end()) {
            holding.process = oldest->traces.id.pid;
            holding.cgroup = oldest->cgroup;
        }
        holding.slice_cpus = cpus_of(holding.cgroup.ancestor(1));
        // If its cgroup has only these cores, any process there is the workload's, such as an ExecReload=.
        const bool confined =
            !unit_holding(holding.cgroup).empty() && (cpus_of(holding.cgroup) - claim.grant.cores).empty();
        std::vector<const SeenProcess*> strangers;
        for (const auto& process : processes) {
            if (!process.traces.show(claim) && !(confined && process.cgroup == holding.cgroup)) {
                strangers.push_back(&process);
                continue;
            }
            for (const auto& thread : process.threads)
                holding.astray = holding.astray | (thread.cpus - claim.grant.cores);
        }
        holding.intruders = intruders_on(claim.grant.cores, strangers);
        holdings.push_back(std::move(holding));
    }
    return holdings;
}

}  // namespace sliceprobe

#include "model/oned/host.hpp"

#include "model/capacity/cores.hpp"

namespace sliceprobe {

CpuSet OnedNode::cpus() const {
    std::vector<unsigned> ids;
    for (const auto& core : cores) std::ranges::transform(core, std::back_inserter(ids), &OnedThread::cpu);
    return CpuSet(std::move(ids));
}

bool OnedNode::aborts_oned() const {
    const auto is_reserved = [](const OnedThread& thread) { return thread.owner == OnedThread::reserved; };
    return total > Bytes{} && std::ranges::all_of(cores, [&](const auto& core) {
               return std::ranges::all_of(core, is_reserved);
           });
}

CpuSet OnedHost::placeholders() const {
    CpuSet found;
    for (const auto& node : nodes)
        found = found | node.cpus().where([](unsigned cpu) { return cpu >= first_placeholder; });
    return found;
}

std::string Reservations::change() const {
    std::string text;
    if (!to_reserve.empty()) text = "reserve " + to_reserve.ranges();
    if (!to_free.empty()) text += (text.empty() ? "free " : " and free ") + to_free.ranges();
    return text;
}

Reservations compare_reservations(const OnedHost& host, const CpuSet& forbidden) {
    Reservations result;
    std::map<unsigned, const void*> core_of;
    std::vector<unsigned> free;
    std::vector<unsigned> reserved;
    for (const auto& node : host.nodes) {
        for (const auto& core : node.cores) {
            for (const auto& [cpu, owner] : core) {
                // Within one core a CPU repeats for each VM that shares it.
                if (core_of.try_emplace(cpu, &core).first->second != &core) result.twice.insert(cpu);
                if (owner == OnedThread::free) {
                    free.push_back(cpu);
                } else if (owner == OnedThread::reserved) {
                    reserved.push_back(cpu);
                } else if (forbidden.contains(cpu)) {
                    result.forbidden_by_vm[owner].insert(cpu);
                }
            }
        }
    }
    for (const auto& entry : core_of) result.known.insert(entry.first);
    result.reserved = CpuSet(std::move(reserved));
    result.to_reserve = CpuSet(std::move(free)) & forbidden;
    result.to_free = result.reserved - forbidden;
    return result;
}

}  // namespace sliceprobe

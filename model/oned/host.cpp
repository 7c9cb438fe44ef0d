#include "model/oned/host.hpp"

namespace sliceprobe {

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

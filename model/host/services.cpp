#include "model/host/services.hpp"

namespace sliceprobe {

bool covers_unit(std::string_view entry, std::string_view unit) {
    const auto dot = entry.rfind('.');
    if (dot == std::string_view::npos || !unit.ends_with(entry.substr(dot))) return false;
    const auto stem = entry.substr(0, dot);
    if (stem.ends_with('*')) return unit.starts_with(stem.substr(0, stem.size() - 1));
    return stem.ends_with('@') ? unit.starts_with(stem) : unit == entry;
}

std::string service_holding(const CgroupPath& cgroup) {
    const auto& parts = cgroup.parts();
    const auto unit =
        std::ranges::find_if(parts, [](const std::string& part) { return !part.ends_with(".slice"); });
    return unit != parts.end() && unit->ends_with(".service") && !unit->starts_with("user@") ? *unit : "";
}

const CpuDemand* configured_affinity(const std::string& unit, const std::vector<CpuDemand>& demands) {
    const CpuDemand* found = nullptr;
    for (const auto& demand : demands) {
        if (demand.setting != "CPUAffinity" || !covers_unit(demand.unit, unit)) continue;
        if (found == nullptr || demand.unit == unit) found = &demand;
    }
    return found;
}

}  // namespace sliceprobe

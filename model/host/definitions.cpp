#include "model/host/definitions.hpp"

namespace sliceprobe {

std::vector<DomainPin> pins_of_vcpus(const std::map<unsigned, CpuSet>& by_vcpu, DomainPin::Of of) {
    std::vector<DomainPin> pins;
    std::vector<std::vector<unsigned>> indexes;
    std::map<std::string, std::size_t> positions;
    for (const auto& [index, cpus] : by_vcpu) {
        if (cpus.empty()) continue;
        const auto [position, is_new] = positions.try_emplace(cpus.ranges(), pins.size());
        if (is_new) pins.push_back({.of = of, .cpus = cpus});
        indexes.resize(pins.size());
        indexes[position->second].push_back(index);
    }
    for (std::size_t i = 0; i < pins.size(); ++i)
        pins[i].threads = (of == DomainPin::Of::vcpu ? "vCPU " : "unplugged vCPU ") + range_list(indexes[i]);
    return pins;
}

}  // namespace sliceprobe

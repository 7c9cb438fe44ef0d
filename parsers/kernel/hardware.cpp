#include "parsers/kernel/hardware.hpp"

#include <fmt/format.h>

#include <map>

#include "base/id_list.hpp"

namespace sliceprobe {
namespace {

std::string file_of_cpu(unsigned cpu, std::string_view name) {
    return fmt::format("/sys/devices/system/cpu/cpu{}/{}", cpu, name);
}

CpuSet last_cache_of(const FileSource& source, unsigned cpu) {
    std::uint64_t highest = 0;
    std::string folder;
    for (const auto& name : source.list(file_of_cpu(cpu, "cache"), Entries::folders)) {
        const std::string index = file_of_cpu(cpu, "cache/" + name);
        const auto level = name.starts_with("index") ? source.read(index + "/level") : std::nullopt;
        if (!level || level->number() <= highest) continue;
        highest = level->number();
        folder = index;
    }
    if (folder.empty()) return {};
    if (const auto list = source.read(folder + "/shared_cpu_list")) return kernel_list<CpuSet>(*list);
    return kernel_mask(source.read(folder + "/shared_cpu_map").value_or(File{}));
}

std::vector<CpuSet> read_caches(const FileSource& source, const Topology& topology) {
    std::vector<CpuSet> caches;
    std::vector<bool> seen(topology.online.highest() + 1);
    for (const unsigned cpu : topology.online) {
        if (seen[cpu]) continue;
        CpuSet cache = (last_cache_of(source, cpu) & topology.online).where([&](unsigned other) {
            return !seen[other];
        });
        for (const unsigned other : cache) seen[other] = true;
        if (!cache.empty()) caches.push_back(std::move(cache));
    }
    return caches;
}

template <class Figure>
std::vector<CpuSet> cores_by(const Topology& topology, Figure figure) {
    std::map<std::string, std::vector<unsigned>> groups;
    for (const auto& node : topology.nodes) {
        for (const auto& core : node.cores)
            std::ranges::copy(core.cpus, std::back_inserter(groups[figure(core)]));
    }
    std::vector<CpuSet> kinds;
    kinds.reserve(groups.size());
    for (auto& entry : groups) kinds.emplace_back(std::move(entry.second));
    return kinds;
}

// Intel's hybrid CPUs have a PMU for each kind. On older kernels and on Arm, the kinds differ in one figure.
std::vector<CpuSet> read_kinds(const FileSource& source, const Topology& topology) {
    std::vector<CpuSet> kinds;
    for (const char* name : {"cpu_core", "cpu_atom", "cpu_lowpower"}) {
        const CpuSet cpus =
            kernel_list<CpuSet>(source.read(fmt::format("/sys/devices/{}/cpus", name)).value_or(File{})) &
            topology.online;
        if (!cpus.empty()) kinds.push_back(cpus);
    }
    for (const char* name : {"cpu_capacity", "cpufreq/base_frequency"}) {
        if (kinds.size() > 1) continue;
        kinds = cores_by(topology, [&](const Core& core) {
            return source.read(file_of_cpu(core.cpus.lowest(), name)).value_or(File{}).text;
        });
    }
    if (kinds.size() < 2 && topology.present == topology.online)
        kinds = cores_by(topology, [](const Core& core) { return std::to_string(core.cpus.size()); });
    if (kinds.size() < 2) kinds.clear();
    std::ranges::sort(kinds, {}, &CpuSet::lowest);
    return kinds;
}

}  // namespace

Hardware read_hardware(const FileSource& source, const Topology& topology) {
    Hardware hardware;
    source.settle([&] {
        hardware = {read_caches(source, topology), read_kinds(source, topology), read_devices(source)};
        for (auto& name : source.list("/sys/class/net", Entries::folders)) {
            if (std::ranges::count(hardware.devices, name, &Device::name) == 0)
                hardware.portless.push_back(std::move(name));
        }
    });
    return hardware;
}

}  // namespace sliceprobe

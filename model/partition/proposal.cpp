#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/file.hpp"
#include "model/capacity/taking.hpp"
#include "model/facts/ties.hpp"
#include "model/partition/plan.hpp"

namespace sliceprobe {
namespace {

std::string memory_line(Bytes size) {
    const std::uint64_t mebibytes = (size.count + mebibyte - 1) / mebibyte;
    return mebibytes % 1024 == 0 ? fmt::format("memory = {}G\n", mebibytes / 1024)
                                 : fmt::format("memory = {}M\n", mebibytes);
}

// A slice that a layout cannot describe is left out, and keeps what it has as an outsider.
std::string sections_of_outsiders(const Facts& facts) {
    const Topology& topology = facts.host.topology;
    CpuSet taken = whole_cores(topology, {topology.online.lowest()});
    std::string text;
    for (const auto& outsider : outsiders_of(facts, {})) {
        const CpuSet cpus = whole_cores(topology, outsider.own_cpus);
        const std::string& name = outsider.top_name();
        const bool has_plain_name =
            name.ends_with(".slice") &&
            name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == name.size() - 6;
        if (!has_plain_name || cpus.empty() || !(cpus & taken).empty()) continue;
        taken = taken | cpus;
        text += fmt::format("\n[{}]\ncpus = {}\n", name, cpus.ranges());
        if (outsider.own_memory_limit && limit_taken_by(outsider, facts.host))
            text += memory_line(*outsider.own_memory_limit);
    }
    return text;
}

/// Cores that services or threads of the host's own slices need.
struct Keep {
    CpuSet cpus;
    std::set<std::string> units;
    bool in_system = false;
};

// Services that need the same core must be in one slice, so they are merged.
std::vector<Keep> cores_to_keep(const Facts& facts) {
    const Topology& topology = facts.host.topology;
    const CpuSet first = whole_cores(topology, {topology.online.lowest()});
    std::vector<Keep> keeps;
    for (const auto& tie : ties_of(facts)) {
        if (!is_host_group(CgroupPath().child(tie.slice)) ||
            (!tie.is_strict() && tie.lacks_in(first).empty()))
            continue;
        Keep keep{
            whole_cores(topology, tie.cpus), {tie.unit}, tie.unit.empty() || !(tie.cpus & first).empty()};
        std::erase_if(keeps, [&](const Keep& other) {
            if ((other.cpus & keep.cpus).empty() && (tie.unit.empty() || !other.units.contains(tie.unit)))
                return false;
            keep.cpus = keep.cpus | other.cpus;
            keep.units.insert(other.units.begin(), other.units.end());
            keep.in_system = keep.in_system || other.in_system;
            return true;
        });
        keeps.push_back(std::move(keep));
    }
    return keeps;
}

// A limit could get the host's network killed, so these slices have none.
std::string sections_of_services(const std::vector<Keep>& keeps) {
    std::map<std::string, Keep> by_slice;
    for (const auto& keep : keeps) {
        if (keep.in_system) continue;
        Keep& slice = by_slice[slice_name_for(*keep.units.begin())];
        slice.cpus = slice.cpus | keep.cpus;
        slice.units.insert(keep.units.begin(), keep.units.end());
    }
    std::string text;
    for (const auto& [name, keep] : by_slice)
        text += fmt::format("\n[{}]\ncpus = {}\nservices = {}\n", name, keep.cpus.ranges(),
                            fmt::join(keep.units, ", "));
    return text;
}

// The line for system.slice. Cores that its pinned threads need come on top of its usual ones, since a thread
// that polls leaves no time on its core.
std::string cores_line(std::size_t cores, const std::vector<Keep>& keeps, const Facts& facts) {
    const Topology& topology = facts.host.topology;
    CpuSet cpus;
    CpuSet taken;
    for (const auto& keep : keeps) {
        CpuSet& side = keep.in_system ? cpus : taken;
        side = side | keep.cpus;
    }
    if (cpus.empty()) return fmt::format("cores = {}\n", cores);
    for (const auto& outsider : outsiders_of(facts, {}))
        taken = taken | whole_cores(topology, outsider.own_cpus);
    cpus = cpus | whole_cores(topology, {topology.online.lowest()});
    for (const auto& core : topology.nodes.front().cores) {
        if (cores == 1 || !(core.cpus & (cpus | taken)).empty()) continue;
        cpus = cpus | core.cpus;
        --cores;
    }
    return fmt::format("cpus = {}\n", cpus.ranges());
}

}  // namespace

std::vector<std::string> proposed_layouts(const Facts& facts) {
    const Topology& topology = facts.host.topology;
    const auto keeps = cores_to_keep(facts);
    const std::string others = sections_of_services(keeps) + sections_of_outsiders(facts);
    std::vector<std::string> texts;
    for (const std::uint64_t part : {1, 2, 4}) {
        const auto memory = [&](const std::string& slice) {
            return memory_line(std::max(Bytes{usual_memory(slice, topology.memory).count / part},
                                        taken_by(without_limit(facts, slice), facts.host)));
        };
        for (std::size_t cores = usual_system_cores(topology); cores != 0; cores /= 2) {
            texts.push_back(fmt::format("[system.slice]\n{}{}\n[user.slice]\n{}{}",
                                        cores_line(cores, keeps, facts), memory("system.slice"),
                                        memory("user.slice"), others));
        }
    }
    return texts;
}

}  // namespace sliceprobe

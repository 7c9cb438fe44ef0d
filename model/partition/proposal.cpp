#include "model/partition/proposal.hpp"

#include <fmt/format.h>

#include "base/file.hpp"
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
        const CpuSet cpus = whole_cores(topology, outsider.cpus);
        const bool has_plain_name = outsider.name.ends_with(".slice") &&
                                    outsider.name.find_first_not_of(
                                        "abcdefghijklmnopqrstuvwxyz0123456789_") == outsider.name.size() - 6;
        if (!has_plain_name || cpus.empty() || !(cpus & taken).empty()) continue;
        taken = taken | cpus;
        text += fmt::format("\n[{}]\ncpus = {}\n", outsider.name, cpus.ranges());
        if (outsider.limit) text += memory_line(*outsider.limit);
    }
    return text;
}

}  // namespace

std::vector<std::string> proposed_layouts(const Facts& facts) {
    const Topology& topology = facts.host.topology;
    const std::string outsiders = sections_of_outsiders(facts);
    std::vector<std::string> texts;
    for (const std::uint64_t part : {1, 2, 4}) {
        const auto memory = [&](const std::string& slice) {
            return memory_line(std::max(Bytes{usual_memory(slice, topology.memory).count / part},
                                        with_margin(unreclaimable_in(facts, slice))));
        };
        for (std::size_t cores = usual_system_cores(topology); cores != 0; cores /= 2) {
            texts.push_back(fmt::format("[system.slice]\ncores = {}\n{}\n[user.slice]\n{}{}", cores,
                                        memory("system.slice"), memory("user.slice"), outsiders));
        }
    }
    return texts;
}

}  // namespace sliceprobe

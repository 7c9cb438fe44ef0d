#include "model/partition/outsiders.hpp"

#include "base/file.hpp"

namespace sliceprobe {

std::vector<Group> outsiders_of(const Facts& facts, const std::vector<std::string>& named) {
    const CpuSet& online = facts.host.topology.online;
    std::vector<Group> outsiders;
    for (const auto& group : facts.around.neighbours) {
        const std::string& name = group.path.parts().front();
        if (is_host_group(group.path) || name == default_vm_slice || std::ranges::count(named, name) != 0)
            continue;
        CpuSet& kept = outsiders.emplace_back(group).own_cpus;
        kept = (kept & online) == online ? CpuSet{} : kept & online;
        // A partition further down has CPUs that its ancestors do not show.
        for (const auto& inner : facts.around.others) {
            if (group.path.holds(inner.path) && inner.is_partition()) kept = kept | inner.cpus;
        }
    }
    return outsiders;
}

Group without_limit(const Facts& facts, const std::string& slice) {
    const Group* found = facts.around.top_group(slice);
    Group group = found == nullptr ? Group{} : *found;
    group.own_memory_limit = group.own_memory_high = std::nullopt;
    return group;
}

Bytes usual_memory(const std::string& slice, Bytes host_memory) {
    const std::uint64_t mebibytes = host_memory.count / mebibyte;
    const auto part_of_host = [&](std::uint64_t part, std::uint64_t least, std::uint64_t most) {
        const auto size =
            std::min(std::clamp(mebibytes / part / 256 * 256, least, most), mebibytes * 4 / part);
        return Bytes{mebibyte} * std::max<std::uint64_t>(1, size);
    };
    if (slice == "system.slice") return part_of_host(16, 1024, 8192);
    // OpenNebula's backups run in user.slice, and restic's memory grows with the repository.
    const Bytes small = part_of_host(64, 512, 2048);
    return slice == "user.slice" ? std::max(small, part_of_host(16, 0, 12288)) : small;
}

}  // namespace sliceprobe

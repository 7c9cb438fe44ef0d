#include "model/partition/outsiders.hpp"

#include <bit>

#include "base/file.hpp"

namespace sliceprobe {

std::vector<Outsider> outsiders_of(const Facts& facts, const std::vector<std::string>& named) {
    const Topology& topology = facts.host.topology;
    std::vector<Outsider> outsiders;
    for (const auto& group : facts.around.neighbours) {
        const std::string& name = group.path.parts().front();
        if (is_host_group(group.path) || name == default_vm_slice || std::ranges::count(named, name) != 0)
            continue;
        Outsider outsider{.name = name, .unreclaimable = group.unreclaimable.value_or(Bytes{})};
        if (const CpuSet own = group.own_cpus & topology.online; own != topology.online) outsider.cpus = own;
        // A partition further down has CPUs that its ancestors do not show.
        for (const auto& inner : facts.around.others) {
            if (group.path.holds(inner.path) && inner.is_partition())
                outsider.cpus = outsider.cpus | inner.cpus;
        }
        if (group.own_memory_limit < Bytes{topology.memory.count / 4 * 3})
            outsider.limit = group.own_memory_limit;
        outsiders.push_back(std::move(outsider));
    }
    return outsiders;
}

Bytes unreclaimable_in(const Facts& facts, const std::string& slice) {
    const Group* group = facts.around.top_group(slice);
    return group == nullptr ? Bytes{} : group->unreclaimable.value_or(Bytes{});
}

// An idle slice holds a little of the kernel's own memory, which `kernel-memory` covers.
Bytes with_margin(Bytes unreclaimable) {
    if (unreclaimable < Bytes{16 * mebibyte}) return {};
    const Bytes size = unreclaimable + Bytes{unreclaimable.count / 4};
    const Bytes step{std::max<std::uint64_t>(64 * mebibyte, std::bit_floor(size.count / 16))};
    return (size + step - Bytes{1}).rounded_down_to(step);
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

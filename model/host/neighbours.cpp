#include "model/host/neighbours.hpp"

#include <algorithm>

namespace sliceprobe {

NodeBytes spread(Bytes size, const NodeBytes& weights) {
    NodeBytes parts;
    const Bytes all = size_of(weights);
    if (all == Bytes{} || size == Bytes{}) return parts;
    for (const auto& [node, weight] : weights) parts[node] = {scaled(size.count, weight.count, all.count)};
    return parts;
}

Bytes size_of(const NodeBytes& sizes) {
    Bytes sum;
    for (const auto& entry : sizes) sum += entry.second;
    return sum;
}

Neighbourhood under_layout(Neighbourhood neighbours, const std::vector<Share>& layout,
                           const CgroupPath& slice) {
    for (const auto& share : layout) {
        const CgroupPath path = CgroupPath::from_name(share.name, {});
        if (path.holds(slice)) continue;
        auto group = std::ranges::find(neighbours.groups, path, &Neighbour::path);
        if (group == neighbours.groups.end()) group = neighbours.groups.insert(group, {path});
        group->limit = share.memory_max;
        group->limit_is_known = true;
        group->cpus = share.cpus;
        group->mems = share.mems;
    }
    return neighbours;
}

}  // namespace sliceprobe

#include "model/host/neighbours.hpp"

#include <algorithm>

namespace sliceprobe {

Neighbourhood under_layout(Neighbourhood neighbours, const std::vector<Share>& layout,
                           const CgroupPath& slice) {
    for (const auto& share : layout) {
        const CgroupPath path = CgroupPath::from_name(share.name, {});
        if (path.holds(slice)) continue;
        auto group = std::ranges::find(neighbours.groups, path, &Group::path);
        if (group == neighbours.groups.end()) group = neighbours.groups.insert(group, {path});
        group->own_memory_limit = share.memory_max;
        group->is_unknown = false;
        group->cpus = share.cpus;
        group->mems = share.mems;
    }
    return neighbours;
}

}  // namespace sliceprobe

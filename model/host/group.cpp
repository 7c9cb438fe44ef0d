#include "model/host/group.hpp"

#include <algorithm>

namespace sliceprobe {

Neighbourhood under_layout(Neighbourhood neighbours, const std::vector<Portion>& layout,
                           const CgroupPath& slice) {
    for (const auto& portion : layout) {
        const CgroupPath path = CgroupPath::from_name(portion.name, {});
        if (path.holds(slice)) continue;
        auto group = std::ranges::find(neighbours.groups, path, &Group::path);
        if (group == neighbours.groups.end()) group = neighbours.groups.insert(group, {path});
        group->own_memory_limit = portion.memory_max;
        group->is_unknown = false;
        group->cpus = portion.cpus;
        group->mems = portion.mems;
    }
    return neighbours;
}

}  // namespace sliceprobe

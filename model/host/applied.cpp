#include "model/host/applied.hpp"

#include <algorithm>

#include "model/host/services.hpp"

namespace sliceprobe {

const Portion* Applied::find(std::string_view name) const {
    const auto portion = std::ranges::find(slices, name, &Portion::name);
    return portion == slices.end() ? nullptr : &*portion;
}

const Portion* Applied::portion_with(std::string_view unit) const {
    const Portion* found = nullptr;
    std::size_t closest = 0;
    for (const auto& portion : slices) {
        for (const auto& entry : portion.services) {
            if (!covers_unit(entry, unit) || entry.size() <= closest) continue;
            found = &portion;
            closest = entry.size();
        }
    }
    return found;
}

std::uint64_t Applied::pages(unsigned node, Bytes page_size) const {
    std::uint64_t count = 0;
    for (const auto& portion : slices) count += pages_in(portion.hugepages, node, page_size);
    return count;
}

std::uint64_t Applied::pages_of_others(const CgroupPath& cgroup, unsigned node, Bytes page_size) const {
    if (cgroup.is_root()) return 0;
    const auto* own = find(cgroup.ancestor(1).name());
    return pages(node, page_size) - (own == nullptr ? 0 : pages_in(own->hugepages, node, page_size));
}

bool is_top_unit(std::string_view name) {
    return (name.ends_with(".slice") || name == "init.scope") &&
           name.find_first_of("/- \n") == std::string_view::npos;
}

std::uint64_t pages_in(const std::vector<NodePages>& list, unsigned node, Bytes page_size) {
    std::uint64_t count = 0;
    for (const auto& entry : list) {
        if (entry.node == node && entry.page_size == page_size) count += entry.pages;
    }
    return count;
}

Bytes size_of(const std::vector<NodePages>& list) {
    Bytes size;
    for (const auto& entry : list) size += entry.size();
    return size;
}

}  // namespace sliceprobe

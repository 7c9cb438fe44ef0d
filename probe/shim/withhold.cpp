#include "probe/shim/withhold.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace sliceprobe {

std::vector<NodePages> offered_pages(const Capacity& capacity) {
    std::vector<NodePages> pages;
    for (const auto& node : capacity.nodes) {
        for (const auto& pool : node.pools) {
            if (pool.pages != 0) pages.push_back({node.id, pool.page_size, pool.pages});
        }
    }
    return pages;
}

// A pinned VM can take one node's CPUs with another's memory, so a hold concerns every node.
ShimFacts withhold_nodes(const TrustFile& file, Capacity& capacity) {
    const bool holds = file.trust().holds_pins();
    ShimFacts shim{.booked_pages = file.confirmed().booked.pages, .real_pages = file.trust().pages};
    for (auto& node : capacity.nodes) {
        shim.holds_pins = shim.holds_pins || (holds && node.total > Bytes{});
        if (holds || file.confirmed().debts.contains(node.id)) node.total = node.free = Bytes{};
    }
    return shim;
}

// Of two lines for one node, oned keeps the last.
std::string debt_lines(const TrustFile& file, const Capacity& capacity) {
    std::string text;
    for (const auto& node : capacity.nodes) {
        const auto debt = file.confirmed().debts.find(node.id);
        if (debt == file.confirmed().debts.end()) continue;
        text += fmt::format(
            R"(MEMORY_NODE = [ NODE_ID = "{}", TOTAL = "-{}", FREE = "0", USED = "0", DISTANCE = "{}" ])"
            "\n",
            node.id, debt->second.kib(), fmt::join(node.by_distance, " "));
    }
    return text;
}

}  // namespace sliceprobe

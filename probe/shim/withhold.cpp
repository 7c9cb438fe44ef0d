#include "probe/shim/withhold.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "model/oned/rules.hpp"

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
void withhold_nodes(const TrustFile& file, Survey& survey) {
    auto& nodes = survey.capacity.nodes;
    const bool holds = file.trust().holds_pins();
    if (holds && std::ranges::any_of(nodes, [](const ReportedNode& node) { return node.total > Bytes{}; })) {
        survey.findings.push_back({"pins-held", Severity::warning,
                                   "no new pinned VM until oned has reserved all that the slice lacks",
                                   "Every node offers no memory until sync has confirmed that."});
    }
    for (auto& node : nodes) {
        if (holds || file.confirmed().debts.contains(node.id)) node.total = node.free = Bytes{};
    }
    for (const auto& booked : file.confirmed().booked.pages) {
        const auto pages = pages_in(file.trust().pages, booked.node, booked.page_size);
        if (booked.pages > pages) survey.findings.push_back(pages_short_finding(booked, pages));
    }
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

#include <fmt/format.h>

#include <queue>

#include "model/partition/cores.hpp"

namespace sliceprobe {
namespace {

// Gives a request one more core. Where its nodes are full, another slice may be able to move one of its own
// cores to another of its nodes, and so on. This searches breadth first for the shortest such chain.
bool add_core(std::size_t request, const std::vector<CoreRequest>& requests, std::vector<CoresByNode>& had,
              std::vector<CoresByNode>& counts, CoresByNode& free) {
    struct Step {
        std::size_t request;
        std::optional<unsigned> leaves;
    };
    std::map<unsigned, Step> reached_by;
    std::queue<unsigned> waiting;
    const auto reach = [&](const Step& step) {
        std::vector<unsigned> nodes(requests[step.request].nodes.begin(), requests[step.request].nodes.end());
        std::ranges::stable_sort(nodes, {}, [&](unsigned node) {
            return std::pair(counts[step.request][node], ~had[step.request][node]);
        });
        for (const unsigned node : nodes) {
            if (reached_by.emplace(node, step).second) waiting.push(node);
        }
    };
    reach({request, {}});
    for (; !waiting.empty(); waiting.pop()) {
        const unsigned node = waiting.front();
        if (free[node] == 0) {
            for (std::size_t other = 1; other < requests.size(); ++other) {
                if (counts[other].contains(node) && counts[other][node] != 0) reach({other, node});
            }
            continue;
        }
        --free[node];
        for (std::optional<unsigned> at = node; at; at = reached_by.at(*at).leaves) {
            const Step& step = reached_by.at(*at);
            ++counts[step.request][*at];
            if (step.leaves) --counts[step.request][*step.leaves];
        }
        return true;
    }
    return false;
}

[[noreturn]] void refuse_crowded_nodes(const CoreRequest& request, CoresByNode& beside_system) {
    std::size_t there = 0;
    for (const unsigned node : request.nodes) there += beside_system[node];
    throw Error(request.place,
                fmt::format("asks for {} cores near its devices, but node {} has {} beside system.slice{}",
                            request.count, request.nodes.ranges(), there,
                            there < request.count ? "" : ", and other slices need them too"));
}

}  // namespace

std::vector<const Node*> nearest_first(const Topology& topology, unsigned from) {
    const Node& start = *std::ranges::find(topology.nodes, from, &Node::id);
    std::vector<const Node*> nodes;
    nodes.reserve(topology.nodes.size());
    for (const auto& node : topology.nodes) nodes.push_back(&node);
    std::ranges::stable_sort(nodes, {}, [&](const Node* node) {
        return std::pair(node != &start,
                         start.distances.empty() ? 0 : start.distances[node - topology.nodes.data()]);
    });
    return nodes;
}

std::vector<CoresByNode> cores_per_node(const Topology& topology, const std::vector<CoreRequest>& requests,
                                        CoresByNode free) {
    std::vector<CoresByNode> counts(requests.size());
    // system.slice stays as near to the lowest CPU as it can.
    std::size_t left = requests.front().count;
    const NodeSet home = nodes_of(topology, {topology.online.lowest()});
    for (const Node* node :
         nearest_first(topology, home.empty() ? topology.nodes.front().id : home.lowest())) {
        const std::size_t count = std::min(left, free[node->id]);
        if (count != 0) counts.front()[node->id] = count;
        free[node->id] -= count;
        left -= count;
    }
    CoresByNode beside_system = free;
    std::vector<CoresByNode> had(requests.size());
    std::vector<std::size_t> order;
    for (std::size_t i = 1; i < requests.size(); ++i) {
        if (requests[i].nodes.empty()) continue;
        order.push_back(i);
        for (const auto& node : topology.nodes) had[i][node.id] = (node.cpus() & requests[i].had).size();
    }
    // The others take a core each in turn, so that each is spread evenly. Those with less choice go first.
    std::ranges::stable_sort(order, {}, [&](std::size_t i) { return requests[i].nodes.size(); });
    for (std::size_t round = 0; !order.empty(); ++round) {
        std::erase_if(order, [&](std::size_t i) { return requests[i].count <= round; });
        for (const auto i : order) {
            if (!add_core(i, requests, had, counts, free)) refuse_crowded_nodes(requests[i], beside_system);
        }
    }
    return counts;
}

}  // namespace sliceprobe

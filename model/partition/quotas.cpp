#include "model/partition/quotas.hpp"

#include <fmt/format.h>

#include <queue>
#include <set>

namespace sliceprobe {
namespace {

class QuotaSharer {
public:
    QuotaSharer(const Topology& topology, const std::vector<CoreRequest>& requests, CoresByNode free)
        : requests_(requests), quotas_(requests.size()), had_(requests.size()), free_(std::move(free)) {
        for (std::size_t i = 0; i < requests.size(); ++i) {
            for (const auto& node : topology.nodes) {
                if (requests[i].nodes.contains(node.id))
                    had_[i][node.id] = (node.cpus() & requests[i].had).size();
            }
        }
    }

    void place_system(const Topology& topology) {
        std::size_t left = requests_.front().count;
        const NodeSet home = nodes_of(topology, {topology.online.lowest()});
        for (const Node* node :
             nearest_first(topology, home.empty() ? topology.nodes.front().id : home.lowest())) {
            const std::size_t count = std::min(left, free_[node->id]);
            if (count != 0) quotas_.front()[node->id] = count;
            free_[node->id] -= count;
            left -= count;
        }
    }

    // Those with the least choice go first, a core at a time in turn, so that each is spread evenly.
    std::vector<CoresByNode> place_others() && {
        const CoresByNode available = free_;
        std::vector<std::size_t> order;
        for (std::size_t i = 1; i < requests_.size(); ++i) {
            if (!requests_[i].nodes.empty() && requests_[i].count != 0) order.push_back(i);
        }
        std::ranges::stable_sort(order, {}, [&](std::size_t i) { return requests_[i].nodes.size(); });
        for (std::size_t round = 0; !order.empty(); ++round) {
            std::erase_if(order, [&](std::size_t i) { return requests_[i].count <= round; });
            for (const auto i : order) {
                if (add_core(i)) continue;
                std::size_t there = 0;
                for (const unsigned node : requests_[i].nodes)
                    there += available.contains(node) ? available.at(node) : 0;
                throw Error(
                    requests_[i].place,
                    fmt::format(
                        "asks for {} cores near its devices, but node {} has {} beside system.slice{}",
                        requests_[i].count, requests_[i].nodes.ranges(), there,
                        there < requests_[i].count ? "" : ", and other slices need them too"));
            }
        }
        return std::move(quotas_);
    }

private:
    // Where its nodes are full, another slice may be able to move a core to one of its own other nodes.
    bool add_core(std::size_t request) {
        struct Step {
            std::size_t request;
            std::optional<unsigned> leaves;
        };
        std::map<unsigned, Step> reached_by;
        std::queue<unsigned> waiting;
        const auto reach = [&](const Step& step) {
            std::vector<unsigned> nodes(requests_[step.request].nodes.begin(),
                                        requests_[step.request].nodes.end());
            std::ranges::stable_sort(nodes, {}, [&](unsigned node) {
                return std::pair(quotas_[step.request][node], ~had_[step.request][node]);
            });
            for (const unsigned node : nodes) {
                if (reached_by.emplace(node, step).second) waiting.push(node);
            }
        };
        reach({request, {}});
        for (; !waiting.empty(); waiting.pop()) {
            const unsigned node = waiting.front();
            if (free_[node] == 0) {
                for (std::size_t other = 1; other < requests_.size(); ++other) {
                    if (quotas_[other].contains(node) && quotas_[other][node] != 0) reach({other, node});
                }
                continue;
            }
            --free_[node];
            for (std::optional<unsigned> at = node; at; at = reached_by.at(*at).leaves) {
                const Step& step = reached_by.at(*at);
                ++quotas_[step.request][*at];
                if (step.leaves) --quotas_[step.request][*step.leaves];
            }
            return true;
        }
        return false;
    }

    const std::vector<CoreRequest>& requests_;
    std::vector<CoresByNode> quotas_;
    std::vector<CoresByNode> had_;
    CoresByNode free_;
};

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

std::vector<CoresByNode> node_quotas(const Topology& topology, const std::vector<CoreRequest>& requests,
                                     CoresByNode free) {
    QuotaSharer sharer(topology, requests, std::move(free));
    sharer.place_system(topology);
    return std::move(sharer).place_others();
}

}  // namespace sliceprobe

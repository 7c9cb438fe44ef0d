#include "model/capacity/hold.hpp"

namespace sliceprobe {

Holds next_holds(const Holds& before, const Capacity& capacity, const HoldClock& clock) {
    Holds after;
    for (const auto& node : capacity.nodes) {
        if (!node.has_pinnable_cpu) {
            after[node.id] = std::nullopt;
            continue;
        }
        const auto entry = before.find(node.id);
        if (entry == before.end()) continue;
        auto since = entry->second;
        if (since && *since > clock.now) since.reset();  // The clock was set back.
        if (!since && clock.announces) since = clock.now;
        if (!since || clock.now - *since < clock.wait) after[node.id] = since;
    }
    return after;
}

NodeSet held_nodes(const Holds& holds, const Capacity& capacity) {
    NodeSet held;
    for (const auto& node : capacity.nodes) {
        if (node.has_pinnable_cpu && holds.contains(node.id)) held.insert(node.id);
    }
    return held;
}

}  // namespace sliceprobe

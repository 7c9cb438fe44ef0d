#include "model/capacity/hold.hpp"

#include "model/capacity/cores.hpp"

namespace sliceprobe {

OpenNodes open_nodes(const Host& host, const Policy& policy) {
    const CpuSet pinnable = pinnable_cpus(host.topology, allowed_cpus(host) - policy.isolate);
    const auto is_pinnable = [&](const Core& core) { return pinnable.contains(core.cpus.lowest()); };
    OpenNodes nodes;
    for (const auto& node : host.topology.nodes) {
        nodes.all.insert(node.id);
        if (std::ranges::any_of(node.cores, is_pinnable)) nodes.open.insert(node.id);
    }
    return nodes;
}

Holds next_holds(const Holds& before, const OpenNodes& nodes, const HoldClock& clock) {
    Holds after;
    for (const unsigned node : nodes.all) {
        if (!nodes.open.contains(node)) {
            after[node] = std::nullopt;
            continue;
        }
        const auto entry = before.find(node);
        if (entry == before.end()) continue;
        auto since = entry->second;
        if (since && *since > clock.now) since.reset();  // The clock was set back.
        if (!since && clock.announces) since = clock.now;
        if (!since || clock.now - *since < clock.wait) after[node] = since;
    }
    return after;
}

NodeSet held_nodes(const Holds& holds, const OpenNodes& nodes) {
    return nodes.open.where([&](unsigned node) { return holds.contains(node); });
}

}  // namespace sliceprobe

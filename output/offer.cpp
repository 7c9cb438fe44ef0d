#include "output/offer.hpp"

#include <fmt/format.h>

#include "base/quoting.hpp"

namespace sliceprobe {
namespace {

std::string step_line(char sign, Bytes size, std::string_view what) {
    if (size == Bytes{} && (sign == '-' || sign == '+')) return {};
    return folded(fmt::format("  {} {:>10}  ", sign, human(size)), what);
}

std::string_view basis_text(NeighbourShare::Basis basis) {
    if (basis == NeighbourShare::Basis::limit) return "by its limit";
    return basis == NeighbourShare::Basis::use ? "by its use, with a margin" : "which cannot be read";
}

std::string qemu_lines(const OfferSteps& steps) {
    return step_line('-', steps.qemu.running, fmt::format("QEMU, for the {} VMs that run", steps.load.vms)) +
           step_line('-', steps.qemu.ahead, "QEMU, for the VMs to come");
}

std::string result_lines(const OfferSteps& steps, std::string_view name, std::string_view how,
                         bool whole_pools) {
    if (steps.total == steps.ordinary) return step_line('=', steps.total, fmt::format("{}, {}", name, how));
    return step_line('=', steps.ordinary, fmt::format("ordinary memory, {}", how)) +
           step_line('+', steps.total - steps.ordinary,
                     whole_pools ? "so that all hugepages can be placed" : "hugepages that VMs use") +
           step_line('=', steps.total, name);
}

std::string neighbour_lines(const Room& room, const NodeRoom& node) {
    std::string text;
    Bytes listed;
    for (const auto& share : room.neighbours) {
        const auto entry = share.by_node.find(node.id);
        // init.scope and the like would fill the page.
        if (entry == share.by_node.end() || entry->second < Bytes{node.memory.count / 1024}) continue;
        const Bytes size = std::min(entry->second, node.others - listed);
        listed += size;
        text += step_line('-', size, fmt::format("{}, {}", printable(share.name), basis_text(share.basis)));
    }
    return text + step_line('-', node.others - listed, "other cgroups");
}

std::string node_steps(const Offer& offer, std::size_t position, const ReportedNode& reported,
                       const Palette& palette) {
    const NodeRoom& node = offer.room.nodes[position];
    const OfferSteps& steps = offer.nodes[position];
    const bool is_capped = steps.ordinary == offer.host.ordinary;
    return palette(Ink::bold, fmt::format("Offered on node {}", node.id)) + '\n' +
           step_line(' ', node.memory, "its memory") + step_line('-', node.pools, "hugepage pools") +
           step_line('-', node.kernel, "the kernel") + neighbour_lines(offer.room, node) +
           step_line('-', steps.unbound, "VMs that are not bound to a node") + qemu_lines(steps) +
           (reported.usable ? result_lines(steps, "TOTAL", is_capped ? "at most the host's" : "rounded",
                                           offer.whole_pools)
                            : step_line('=', steps.ordinary, "for VMs that are not pinned; TOTAL is 0"));
}

}  // namespace

std::string offer_steps(const Capacity& capacity, const Offer& offer, const Palette& palette) {
    std::string text;
    for (std::size_t i = 0; i < offer.nodes.size(); ++i) {
        if (offer.room.nodes[i].allowed && offer.room.nodes[i].memory > Bytes{})
            text += node_steps(offer, i, capacity.nodes[i], palette);
    }
    const OfferSteps& whole = offer.host;
    const auto& limit = offer.room.limit;
    text += fmt::format("{} = {} is offered\n",
                        palette(Ink::bold, fmt::format("TOTALMEMORY {}", capacity.memory.kib())),
                        human(capacity.memory));
    if (limit && whole.room < offer.room.on_nodes) {
        text += step_line(' ', limit->value, "the limit in " + printable(limit->file)) +
                step_line('-', limit->value - whole.room, "what else counts against it");
    } else {
        text += step_line(' ', whole.room, "what the kernel and the other cgroups leave of the nodes");
    }
    text += qemu_lines(whole);
    const bool by_nodes = offer.nodes_together < whole.room - whole.qemu.total();
    return text + result_lines(whole, "TOTALMEMORY", by_nodes ? "at most the nodes' sum" : "rounded",
                               offer.whole_pools);
}

}  // namespace sliceprobe

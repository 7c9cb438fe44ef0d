#include "model/oned/shim.hpp"

#include <fmt/format.h>

#include "model/findings/table.hpp"
#include "model/oned/granted.hpp"

namespace sliceprobe {

Findings shim_findings(const ShimFacts& shim) {
    Findings found;
    run_rules<OnShim>(found, every_rule, shim);
    return found;
}

namespace rules {

void node_held(const ShimFacts& shim, Found& found) {
    if (shim.held.empty()) return;
    found.add({fmt::format("node {} offers no memory until sync confirms that oned has caught up",
                           shim.held.ranges()),
               "The host takes no new VM with pins, NODE_AFFINITY or hugepages."});
}

void pages_short_on_host(const ShimFacts& shim, Found& found) {
    for (const auto& booked : shim.booked_pages) {
        const auto pages = pages_in(shim.real_pages, booked.node, booked.page_size);
        if (booked.pages > pages) found.add(pages_short_finding(booked, pages));
    }
}

void state_unwritable(const ShimFacts& shim, Found& found) {
    if (shim.state_trouble.empty()) return;
    found.add({shim.state_trouble, "The host cannot keep its token, so no confirmation can open its nodes."});
}

void idle_on_host(const ShimFacts& shim, Found& found) {
    for (const auto& line : shim.idle_settings) found.add({line, "OpenNebula does not go by that line."});
}

void stock_probe_ran(const ShimFacts& shim, Found& found) {
    if (!shim.stock_probe_ran) return;
    found.add({"a stock probe was executable again, as after an upgrade of OpenNebula",
               "This report may hold the stock totals. The next one will not."});
}

}  // namespace rules
}  // namespace sliceprobe

#include "model/oned/shim.hpp"

#include "model/findings/table.hpp"
#include "model/oned/granted.hpp"

namespace sliceprobe {

Findings shim_findings(const ShimFacts& shim) {
    Findings found;
    run_rules<OnShim>(found, every_rule, shim);
    return found;
}

namespace rules {

void pins_held(const ShimFacts& shim, Found& found) {
    if (!shim.holds_pins) return;
    found.add({"no new pinned VM until oned has reserved all that the slice lacks",
               "Every node offers no memory until sync has confirmed that."});
}

void pages_short_on_host(const ShimFacts& shim, Found& found) {
    for (const auto& booked : shim.booked_pages) {
        const auto pages = pages_in(shim.real_pages, booked.node, booked.page_size);
        if (booked.pages > pages) found.add(pages_short_finding(booked, pages));
    }
}

void state_unwritable(const ShimFacts& shim, Found& found) {
    if (shim.state_trouble.empty()) return;
    found.add({shim.state_trouble, "The host cannot remember which nodes oned has an unreserved CPU on."});
}

void stock_probe_ran(const ShimFacts& shim, Found& found) {
    if (!shim.stock_probe_ran) return;
    found.add({"a stock probe was executable again, as after an upgrade of OpenNebula",
               "This report may hold the stock totals. The next one will not."});
}

}  // namespace rules
}  // namespace sliceprobe

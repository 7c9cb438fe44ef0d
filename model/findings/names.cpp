#include "model/findings/names.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace sliceprobe {
namespace {

// Every finding of either program. A test holds this list to the rules and to docs/findings.md.
constexpr auto finding_names = std::to_array<std::string_view>({
    "bad-settings",
    "books-unchecked",
    "cpuless-memory",
    "cpus-without-memory",
    "double-reservation",
    "high-below-max",
    "hook-not-in-force",
    "host-closed",
    "host-full",
    "host-renamed",
    "host-unmonitored",
    "host-unreadable",
    "host-warning",
    "hugepages-in-total",
    "hugepages-stranded",
    "interrupts-on-vm-cpus",
    "invalid-partition",
    "isolcpus-overwritten",
    "layout-drift",
    "limit-above-memory",
    "limits-overcommitted",
    "lost-cpus",
    "memory-without-cpus",
    "no-headroom",
    "no-reports",
    "no-room-for-qemu",
    "no-such-cpu",
    "no-usable-node",
    "node-aborts-oned",
    "node-held",
    "node-overbooked",
    "not-partitioned",
    "nothing-offered",
    "oom-kills",
    "oom-kills-elsewhere",
    "other-host",
    "over-allocated",
    "pages-short",
    "pin-differs",
    "pin-left-behind",
    "pinned-thread",
    "pins-held",
    "probe-lost",
    "probe-missing",
    "quota-below-cpus",
    "report-erased",
    "report-stale",
    "reservation-pending",
    "setting-not-in-force",
    "shared-cpus",
    "shared-pin",
    "slice-absent",
    "slice-stopped",
    "slices-overlap",
    "slices-split-core",
    "split-core",
    "stale-core",
    "state-unwritable",
    "stock-probe-active",
    "timer-failing",
    "timer-stopped",
    "totals-differ",
    "unbalanced-cpus",
    "unread",
    "unreadable-file",
    "unused-section",
    "usage-differs",
    "usage-negative",
    "vm-limit-too-low",
    "vm-memory-far",
    "vm-on-forbidden-cpu",
    "vm-on-forbidden-node",
    "vm-pins-unbooked",
    "vm-without-pins",
    "vms-outside-slice",
});

}  // namespace

std::vector<std::string> parse_finding_names(std::string_view text, const Place& place) {
    auto names = typed_words(lower_case(text));
    for (const auto& name : names) {
        if (std::ranges::count(finding_names, name) != 0) continue;
        throw Error(place, name,
                    fmt::format("no such finding; the names are {}", fmt::join(finding_names, ", ")));
    }
    return names;
}

}  // namespace sliceprobe

#include "model/capacity/headroom.hpp"

namespace sliceprobe {

Bytes OverheadEstimate::of(const Vm& vm, bool hugepages_charged) const {
    return std::max(vm.measured_overhead(hugepages_charged),
                    fixed(vm.vcpu_count) + page_tables(vm.chargeable_guest(false)));
}

KeptMemory kept_memory(const Headroom& headroom, const OverheadEstimate& estimate, const Host& host,
                       Bytes memory, Bytes before) {
    if (!headroom.automatic)
        return {headroom.size + Bytes{scaled(memory.count, headroom.hundredths_of_percent, 10'000)}};
    KeptMemory kept{
        .vms = host.vms.size(), .page_tables = estimate.page_tables(memory), .step = estimate.fixed() * 2};
    for (const auto& vm : host.vms)
        kept.running +=
            estimate.of(vm, host.slice.hugepages_charged) - estimate.page_tables(vm.chargeable_guest(false));

    // Whole steps of two VMs, so that the total stands still while the VMs' use moves.
    if (kept.step > Bytes{})
        kept.next = (kept.running + kept.step * 2).rounded_down_to(kept.step) - kept.running;
    kept.total = kept.running + kept.next + kept.page_tables;

    // Use that hovers at a step would still move it, so it comes down only once that use is well below.
    if (before == kept.total + kept.step && kept.next <= kept.step + Bytes{kept.step.count / 4}) {
        kept.next += kept.step;
        kept.total = before;
    }
    return kept;
}

}  // namespace sliceprobe

#include "model/capacity/qemu_share.hpp"

#include <bit>

namespace sliceprobe {
namespace {

// The usual share is a twelfth of the room. A small host gets enough for sixteen QEMUs instead. A large host
// gets no more than its page tables and 150 QEMUs need.
constexpr Bytes for_sixteen_qemus = one_mib * 1280;
constexpr Bytes for_150_qemus = one_gib * 12;
// oned can place fifty VMs on a host between two reports.
constexpr Bytes for_a_burst = one_gib * 4;
// A VM of 1 GiB with two vCPUs needs 81 thousandths of its room for QEMU.
constexpr std::uint64_t thousandths_of_an_ordinary_vm = 81;
constexpr unsigned vcpus_of_an_ordinary_vm = 2;
// From eight VMs on, those to come are taken to be like those that run. That adds at most 2 GiB to the share.
constexpr std::size_t vms_that_make_a_mix = 8;
constexpr Bytes most_for_the_mix = one_gib * 2;
// The timer rounds the number and the size of a crowd to this part of each, so that it seldom calls the host.
constexpr std::uint64_t steps_in_a_crowd = 16;
constexpr std::uint64_t least_step_of_vms = 4;

Bytes filled_like(const Load& load, Bytes rest) {
    return in_proportion(rest, load.qemu, load.ordinary() + load.hugepages);
}

Bytes at_most_a_burst(Bytes ahead, Bytes rest) {
    return std::min(ahead, rest / 100 + for_a_burst);
}

}  // namespace

Bytes usual_share(Bytes room) {
    return std::min(std::max(room / 12, std::min(for_sixteen_qemus, room / 4)), room / 100 + for_150_qemus);
}

Bytes needed_share(Bytes room, const Load& load, const OverheadEstimate& estimate) {
    // Guests that exceed the room are overcommitted or ballooned. What cannot be resident has no page tables.
    const Bytes qemu = load.qemu - estimate.page_tables(load.guests - room);
    const Bytes rest = room - load.guests - qemu;
    Bytes ahead = rest / 1000 * thousandths_of_an_ordinary_vm;
    if (load.vms >= vms_that_make_a_mix)
        ahead = std::clamp(filled_like(load, rest), ahead, ahead + most_for_the_mix);
    return qemu + at_most_a_burst(ahead, rest);
}

Load with_resting_vms(const Load& running, const Crowd& crowd, const OverheadEstimate& estimate) {
    if (crowd.vms <= running.vms) return running;
    const Bytes fixed = running.qemu - estimate.page_tables(running.guests, running.hugepages);
    const Bytes each = running.vms == 0 ? estimate.fixed() : fixed / running.vms;
    const Bytes guests = crowd.average_guest * crowd.vms - running.guests;
    return {crowd.vms, running.guests + guests,
            running.qemu + each * (crowd.vms - running.vms) + estimate.page_tables(guests),
            running.hugepages};
}

Crowd crowd_in(Bytes room, std::size_t vms, Bytes guests) {
    const OverheadEstimate estimate;
    const Load load{vms, guests,
                    estimate.fixed(vcpus_of_an_ordinary_vm) * vms + estimate.page_tables(guests)};
    const Bytes rest = room - load.ordinary();
    const Bytes when_full =
        load.qemu - estimate.page_tables(guests - room) + at_most_a_burst(filled_like(load, rest), rest);
    if (vms < vms_that_make_a_mix || when_full <= usual_share(room)) return {};
    const std::size_t step = std::max(least_step_of_vms, std::bit_floor(vms) / steps_in_a_crowd);
    const Bytes average = guests / vms;
    const Bytes size_step = std::max(one_mib, Bytes{std::bit_floor(average.count) / steps_in_a_crowd});
    return {(vms + step - 1) / step * step, average.rounded_down_to(size_step)};
}

}  // namespace sliceprobe

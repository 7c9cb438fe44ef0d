#include "model/capacity/qemu_share.hpp"

namespace sliceprobe {
namespace {

constexpr Bytes one_mib{std::uint64_t{1} << 20};
constexpr unsigned small_vm_vcpus = 2;
// oned can place this many VMs on a host between two reports.
constexpr std::uint64_t vms_in_a_burst = 50;

// QEMU's part of `room`, if that is filled with VMs in this proportion.
Bytes qemu_part(Bytes room, Bytes guests, Bytes qemu) {
    return qemu == Bytes{} ? Bytes{} : Bytes{scaled(room.count, qemu.count, (guests + qemu).count)};
}

}  // namespace

Forecast::Forecast(const Host& host, const OverheadEstimate& estimate, Bytes room, std::size_t booked_vms,
                   bool guarded)
    : estimate_(estimate),
      host_room_(room),
      small_guest_(std::clamp(Bytes{room.count / 16}, one_mib * 256, one_mib * 1024)),
      unseen_vms_(booked_vms - std::min(booked_vms, host.vms.size())),
      guarded_(guarded) {
    for (const auto& vm : host.vms) {
        if (!vm.guest_memory) continue;
        mix_guests_ += *vm.guest_memory;
        // One QEMU that leaks says nothing about the next.
        const Bytes usual = estimate.fixed(vm.vcpu_count) + estimate.page_tables(*vm.guest_memory);
        mix_qemu_ += std::min(estimate.of(vm, host.slice.hugepages_charged), usual + one_mib * 512);
    }
}

Bytes Forecast::as_small_vms(Bytes rest) const {
    return qemu_part(rest, small_guest_,
                     estimate_.fixed(small_vm_vcpus) + estimate_.page_tables(small_guest_));
}

QemuShare Forecast::share_in(Bytes room, const Load& load) const {
    // Guests that exceed the room are overcommitted or ballooned, so oned may see room where we see none.
    const Bytes rest = load.guests > room ? room - load.qemu : room - load.ordinary();
    const Bytes each = estimate_.fixed(small_vm_vcpus);
    const Bytes whole_burst = each * vms_in_a_burst + estimate_.page_tables(rest);

    // On an empty host anything can come. Only the hook makes it safe to keep less, for one large VM's sake.
    Bytes burst = guarded_ ? whole_burst : rest;
    Bytes like_the_mix;
    if (mix_guests_ > Bytes{}) {
        burst = std::min(whole_burst, std::max(Bytes{room.count / 50}, each * 2));
        like_the_mix = qemu_part(rest, mix_guests_, mix_qemu_);
    }
    const Bytes unseen{scaled((each * unseen_vms_).count, room.count, std::max(host_room_, Bytes{1}).count)};
    const Bytes unlike_the_mix =
        std::max(std::min(burst + unseen, as_small_vms(rest)),
                 std::min(unseen + estimate_.page_tables(rest), Bytes{rest.count / 2}));
    // However little is left, one more VM can be placed in it.
    const Bytes one_more = std::min(rest, estimate_.fixed() + estimate_.page_tables(rest));
    return {load.qemu, std::max({like_the_mix, unlike_the_mix, one_more})};
}

}  // namespace sliceprobe

#pragma once

#include <optional>

#include "model/host/vm.hpp"

namespace sliceprobe {

/// What one VM is taken to need beyond its guest. docs/dev/offer.md says where the figures come from.
struct OverheadEstimate {
    std::optional<Bytes> given;  ///< By `--vm-overhead`, which stands for all of it.

    bool operator==(const OverheadEstimate&) const = default;

    /// The part that does not grow with the guest.
    Bytes fixed(unsigned vcpus = 4) const {
        return given.value_or(Bytes{std::uint64_t{8} << 20} * (8 + std::uint64_t{vcpus}));
    }
    /// With KVM's reverse maps, which it also needs for `mapped`: hugepages, and the windows of PCI devices.
    Bytes page_tables(Bytes guest, Bytes mapped = {}) const {
        return given ? Bytes{} : guest / 100 + mapped / 200;
    }

    /// The estimate is a floor under what is measured.
    Bytes of(const Vm& vm, bool hugepages_charged) const {
        return std::max(
            vm.measured_overhead(hugepages_charged),
            fixed(vm.vcpu_count) + page_tables(vm.chargeable_guest(false), vm.hugepages + vm.pci_windows));
    }
    /// What the VM is charged once its guest has touched all its memory.
    Bytes full_charge(const Vm& vm, bool hugepages_charged) const {
        return std::max(vm.chargeable_guest(hugepages_charged) + of(vm, hugepages_charged),
                        vm.unreclaimable());
    }
    /// The same without its hugepages, whether the kernel charges them or not.
    Bytes ordinary_need(const Vm& vm, bool hugepages_charged) const {
        return full_charge(vm, hugepages_charged) - (hugepages_charged ? vm.hugepages : Bytes{});
    }
};

/// The share for QEMU's own use. Without one, the report is what the kernel allows instead of the offer.
struct Headroom {
    Bytes size;
    std::uint64_t hundredths_of_percent = 0;
    bool automatic = false;
    bool turned_off = false;  ///< The administrator has set it to 0.

    bool is_set() const { return automatic || size > Bytes{} || hundredths_of_percent != 0; }
    bool operator==(const Headroom&) const = default;
};

/// The administrator's choices.
struct Policy {
    bool filter_cores = false;
    CpuSet isolate;
    bool honour_high = false;
    bool hugepages_on_top = false;
    Headroom headroom;
    OverheadEstimate overhead;
    /// OpenNebula's driver tells the shims. Otherwise the host is asked.
    std::optional<bool> runs_containers;

    /// Whether the fleet's totals leave out the hugepages that no VM uses.
    bool strands_pages() const { return !hugepages_on_top && !headroom.turned_off; }
    bool operator==(const Policy&) const = default;
};

/// Makes the offer the default, as it is for all but the bare report.
inline void use_offer(Policy& policy) {
    if (!policy.headroom.is_set() && !policy.headroom.turned_off) policy.headroom.automatic = true;
}

}  // namespace sliceprobe

#pragma once

#include <optional>

#include "model/host/host.hpp"

namespace sliceprobe {

/// How much memory to keep out of the totals, for QEMU's own use.
struct Headroom {
    Bytes size;
    std::uint64_t hundredths_of_percent = 0;
    bool automatic = false;

    bool is_set() const { return automatic || size > Bytes{} || hundredths_of_percent != 0; }
};

/// What one VM is taken to need beyond its guest. docs/memory.md says where the figures come from.
struct OverheadEstimate {
    std::optional<Bytes> given;  ///< By `--vm-overhead`, which stands for all of it.

    /// The part that does not grow with the guest.
    Bytes fixed(unsigned vcpus = 4) const {
        return given.value_or(Bytes{std::uint64_t{8} << 20} * (8 + std::uint64_t{vcpus}));
    }
    Bytes page_tables(Bytes guest) const { return given ? Bytes{} : Bytes{guest.count / 256}; }

    /// The estimate is a floor under what is measured.
    Bytes of(const Vm& vm, bool hugepages_charged) const;
    /// What the VM is charged once its guest has touched all its memory.
    Bytes full_charge(const Vm& vm, bool hugepages_charged) const {
        return vm.chargeable_guest(hugepages_charged) + of(vm, hugepages_charged);
    }
};

/// The memory that is kept out of the totals, and under `auto` its terms.
struct KeptMemory {
    Bytes total;
    std::size_t vms = 0;
    Bytes running;      ///< The overhead of those VMs, less their page tables.
    Bytes next;         ///< For two to four more.
    Bytes page_tables;  ///< For guests that fill the slice.
    Bytes step;         ///< By which the total moves. Zero unless it is automatic.
};

/// `memory` is the total without headroom. `before` is what the last report kept, where that is known.
KeptMemory kept_memory(const Headroom& headroom, const OverheadEstimate& estimate, const Host& host,
                       Bytes memory, Bytes before);

}  // namespace sliceprobe

#pragma once

#include "model/capacity/load.hpp"

namespace sliceprobe {

/// QEMU's own memory on a host or a node that is full.
struct QemuShare {
    Bytes running;  ///< For the VMs that run.
    Bytes ahead;    ///< For those that are powered off, or yet to be placed.

    Bytes total() const { return running + ahead; }
};

/// A guess at the VMs that will fill a host, from those that run.
class Forecast {
public:
    /// `booked_vms` includes those that run. `guarded` says that the hook refuses a VM that does not fit.
    Forecast(const Host& host, const OverheadEstimate& estimate, Bytes room, std::size_t booked_vms,
             bool guarded);

    /// For all or part of the host's room, in which `load` runs.
    QemuShare share_in(Bytes room, const Load& load) const;

private:
    Bytes as_small_vms(Bytes rest) const;

    OverheadEstimate estimate_;
    Bytes host_room_;
    Bytes small_guest_;
    Bytes mix_guests_;
    Bytes mix_qemu_;
    std::size_t unseen_vms_;
    bool guarded_;
};

}  // namespace sliceprobe

#pragma once

#include <functional>
#include <random>

#include "model/capacity/admission.hpp"
#include "support/made_up_host.hpp"

namespace sliceprobe {

enum class Placing { unpinned, pinned, on_pages };

struct Guest {
    Bytes size;
    Placing placing = Placing::unpinned;
    unsigned node = 0;
    bool runs = true;

    unsigned vcpus() const { return size < gib * 4 ? 2 : 4; }
    /// With all of the estimate in docs/memory.md for its QEMU.
    Bytes ordinary() const {
        return mib * (64 + 8 * std::uint64_t{vcpus()}) +
               (placing == Placing::on_pages ? size / 200 : size + size / 100);
    }
};

struct FilledShape {
    Bytes room;  ///< What VMs and their QEMUs can really hold.
    unsigned nodes = 1;
    bool has_limit = true;  ///< Otherwise the kernel and a storage slice leave that much.
    Bytes pool = {};        ///< On each node, in pages of 2 MiB.
};

/// A host, a model of oned's scheduler that fills it by its last report, the timer, and the hook.
class FilledHost {
public:
    explicit FilledHost(const FilledShape& shape);

    void report();
    /// Whether oned places it.
    bool place(Guest guest);
    /// Reports and places bursts, until twenty VMs in a row find no room.
    void fill(unsigned burst, const std::function<Guest()>& next);
    void end_some(std::mt19937& engine);
    void power_off(std::size_t count);
    void resume_all();

    const std::vector<Guest>& guests() const { return guests_; }
    Bytes total() const { return reported_.memory; }
    /// The part of the room that the running VMs take.
    double filled() const;

    // Since the start.
    std::size_t reports = 0;
    std::size_t changes = 0;  ///< Of the host's total, apart from the hugepages that VMs use.
    std::size_t refusals = 0;
    std::size_t calls = 0;  ///< In which the timer has told the host of a crowd.
    Bytes overrun;          ///< The most that the host or a node was asked for beyond its room.

private:
    Bytes sum(const std::function<Bytes(const Guest&)>& size) const;
    bool find_node(Guest& guest) const;
    Booked booked() const;
    Host host() const;
    void start(Guest& guest);

    FilledShape shape_;
    Bytes on_each_node_;
    Host empty_;
    Booked told_;
    Capacity reported_;
    std::vector<Guest> guests_;
};

}  // namespace sliceprobe

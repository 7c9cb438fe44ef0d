#pragma once

#include <optional>
#include <vector>

#include "model/host/topology.hpp"

namespace sliceprobe {

/// A core while the cores are divided.
struct Seat {
    const Core* core = nullptr;
    unsigned node = 0;
    std::size_t cache = 0;
    std::size_t kind = 0;
    bool pinned = false;  ///< A VM is pinned to it.
    bool vital = false;   ///< That pin has no other core.
    std::optional<std::size_t> owner;
};

/// The `count` of `candidates` that best go with what `slice` has: one kind of core, then the fewest
/// last-level caches, then the most caches left whole, then the fewest nodes. All of them if there are fewer.
std::vector<Seat*> choose_seats(const std::vector<Seat>& all, const std::vector<Seat*>& candidates,
                                std::size_t count, std::size_t slice);

}  // namespace sliceprobe

#include "model/partition/cores.hpp"

#include <fmt/format.h>
#include <numeric>

namespace sliceprobe {
namespace {

std::vector<Seat> seats_of(const Topology& topology, const Hardware& hardware, const PinnedCpus& pinned) {
    const auto positions = [&](const std::vector<CpuSet>& groups) {
        std::map<unsigned, std::size_t> by_cpu;
        for (std::size_t i = 0; i < groups.size(); ++i) {
            for (const unsigned cpu : groups[i]) by_cpu[cpu] = i;
        }
        return by_cpu;
    };
    auto caches = positions(hardware.caches);
    auto kinds = positions(hardware.kinds);
    std::vector<Seat> seats;
    for (const auto& node : topology.nodes) {
        for (const auto& core : node.cores) {
            // Where the caches are unknown, a node stands in for one.
            const std::size_t cache =
                caches.try_emplace(core.cpus.lowest(), hardware.caches.size() + node.id).first->second;
            seats.push_back({&core, node.id, cache, kinds[core.cpus.lowest()],
                             !(core.cpus & pinned.listed).empty(), !(core.cpus & pinned.vital).empty()});
        }
    }
    std::ranges::sort(seats, {}, [](const Seat& seat) { return seat.core->cpus.lowest(); });
    return seats;
}

struct Divider {
    const Topology& topology;
    const std::vector<CoreRequest>& requests;
    std::vector<Seat> seats;
    std::vector<CoresByNode> per_node = {};

    std::vector<CpuSet> divide() {
        for (std::size_t slice = 0; slice < requests.size(); ++slice) take_listed(slice);
        CoresByNode free;
        for (const auto& seat : seats) free[seat.node] += seat.owner ? 0 : 1;
        refuse_too_many();
        per_node = cores_per_node(topology, requests, free);
        seats.front().owner = 0;

        // Those that are tied to nodes go first, and the large before the small.
        std::vector<std::size_t> order(requests.size());
        std::iota(order.begin(), order.end(), 0);
        std::stable_sort(order.begin() + 1, order.end(), [&](std::size_t a, std::size_t b) {
            return std::pair(!per_node[a].empty(), requests[a].count) >
                   std::pair(!per_node[b].empty(), requests[b].count);
        });
        // Each takes the cores that its threads need, then those that it had, and then any: pinned ones last.
        for (const auto slice : order) {
            take(slice, [&](const Seat& seat) {
                return !seat.owner && !seat.vital && !(seat.core->cpus & requests[slice].tied).empty();
            });
        }
        for (const auto slice : order) {
            take(slice, [&](const Seat& seat) {
                return !seat.owner && !seat.pinned && (seat.core->cpus - requests[slice].had).empty();
            });
        }
        for (const auto slice : order) {
            take(slice, [](const Seat& seat) { return !seat.owner && !seat.pinned; });
            if (!per_node[slice].empty())
                take(slice, [&](const Seat& seat) { return seat.owner && can_move(*seat.owner); });
            take(slice, [](const Seat& seat) { return !seat.owner && !seat.vital; });
            take(slice, [](const Seat& seat) { return !seat.owner; });
        }
        std::vector<std::vector<unsigned>> cpus(requests.size());
        for (const auto& seat : seats) {
            if (seat.owner) std::ranges::copy(seat.core->cpus, std::back_inserter(cpus[*seat.owner]));
        }
        return {cpus.begin(), cpus.end()};
    }

    bool can_move(std::size_t slice) const { return per_node[slice].empty() && requests[slice].cpus.empty(); }

    void take_listed(std::size_t slice) {
        const CoreRequest& request = requests[slice];
        if (request.cpus.empty()) return;
        const auto refuse = [&](const std::string& reason) {
            throw Error(request.place, request.cpus.ranges(), reason);
        };
        if (const CpuSet absent = request.cpus - topology.online; !absent.empty())
            refuse(fmt::format("CPU {} is not online; the host has {}", absent.ranges(),
                               topology.online.ranges()));
        if (const CpuSet rest = whole_cores(topology, request.cpus) - request.cpus; !rest.empty())
            refuse(fmt::format("only whole cores can be given; add CPU {}", rest.ranges()));
        const unsigned lowest = seats.front().core->cpus.lowest();
        if (request.cpus.contains(lowest) != (slice == 0))
            refuse(fmt::format("the core of CPU {} belongs to system.slice", lowest));
        for (auto& seat : seats) {
            if (!request.cpus.contains(seat.core->cpus.lowest())) continue;
            if (seat.owner)
                refuse(fmt::format("{} has CPU {} too", requests[*seat.owner].place.key,
                                   seat.core->cpus.ranges()));
            if (!request.nodes.empty() && !request.nodes.contains(seat.node))
                refuse(fmt::format("CPU {} is on node {}, but its devices are on node {}",
                                   seat.core->cpus.ranges(), seat.node, request.nodes.ranges()));
            seat.owner = slice;
        }
    }

    void refuse_too_many() const {
        auto asked = static_cast<std::size_t>(
            std::ranges::count_if(seats, [](const Seat& seat) { return seat.owner.has_value(); }));
        for (const auto& request : requests) asked += request.count;
        if (asked >= seats.size())
            throw Error({requests.front().place.path},
                        fmt::format("the slices ask for {} cores, and the VMs need one, but the host has {}",
                                    asked, seats.size()));
    }

    template <class Predicate>
    void take(std::size_t slice, Predicate is_candidate) {
        const auto take_on = [&](std::optional<unsigned> node, std::size_t count) {
            std::vector<Seat*> candidates;
            for (auto& seat : seats) {
                if (node.value_or(seat.node) != seat.node) continue;
                if (seat.owner == slice) {
                    count -= std::min<std::size_t>(count, 1);
                } else if (is_candidate(seat)) {
                    candidates.push_back(&seat);
                }
            }
            for (Seat* seat : choose_seats(seats, candidates, count, slice)) seat->owner = slice;
        };
        if (can_move(slice)) take_on({}, requests[slice].count);
        for (const auto& [node, count] : per_node[slice]) take_on(node, count);
    }
};

}  // namespace

std::vector<CpuSet> divide_cores(const Topology& topology, const Hardware& hardware,
                                 const std::vector<CoreRequest>& requests, const PinnedCpus& pinned) {
    auto seats = seats_of(topology, hardware, pinned);
    if (seats.empty()) throw Error("no node of this host has a CPU");
    return Divider{topology, requests, std::move(seats)}.divide();
}

}  // namespace sliceprobe

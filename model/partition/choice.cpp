#include <map>
#include <set>
#include <tuple>

#include "model/partition/cores.hpp"

namespace sliceprobe {
namespace {

using Seats = std::vector<Seat*>;

/// What a slice has so far, and which caches are no longer whole.
struct Footprint {
    std::set<std::size_t> kinds;
    std::set<std::size_t> caches;
    std::set<unsigned> nodes;
    std::set<std::size_t> broken;

    void add(const Seat& seat) {
        kinds.insert(seat.kind);
        caches.insert(seat.cache);
        nodes.insert(seat.node);
        broken.insert(seat.cache);
    }
};

// A group is the free cores of one cache. Chooses the fewest groups that have `count` cores together, and
// among those the fewest whole caches. Both lists have the largest group first.
std::vector<const Seats*> fewest_groups(const std::vector<const Seats*>& broken,
                                        const std::vector<const Seats*>& whole, std::size_t count) {
    const auto sums = [](const std::vector<const Seats*>& groups) {
        std::vector<std::size_t> totals{0};
        for (const auto* group : groups) totals.push_back(totals.back() + group->size());
        return totals;
    };
    const auto in_broken = sums(broken);
    const auto in_whole = sums(whole);
    std::pair<std::size_t, std::size_t> best{SIZE_MAX, 0};  // All groups, and the whole ones among them.
    for (std::size_t wholes = 0; wholes < in_whole.size(); ++wholes) {
        const auto enough = std::ranges::lower_bound(in_broken, count - std::min(count, in_whole[wholes]));
        if (enough != in_broken.end()) best = std::min(best, {wholes + (enough - in_broken.begin()), wholes});
    }
    std::vector<const Seats*> chosen(broken.begin(), broken.begin() + (best.first - best.second));
    chosen.insert(chosen.end(), whole.begin(), whole.begin() + best.second);

    // The last is the smallest that still has enough, so that larger ones stay for larger slices.
    const auto& last_kind = best.second != 0 ? whole : broken;
    const std::size_t before_last =
        in_broken[best.first - best.second] + in_whole[best.second] - chosen.back()->size();
    for (auto group = std::ranges::find(last_kind, chosen.back()); group != last_kind.end(); ++group) {
        if (before_last + (*group)->size() >= count && (*group)->size() < chosen.back()->size())
            chosen.back() = *group;
    }
    return chosen;
}

// Returns the chosen seats, and the number of free seats that their caches still have.
std::pair<Seats, std::size_t> choose_in(const Seats& pool, std::size_t count, const Footprint& has) {
    std::map<std::size_t, Seats> by_cache;
    for (Seat* seat : pool) by_cache[seat->cache].push_back(seat);
    Seats chosen;
    std::vector<const Seats*> broken;
    std::vector<const Seats*> whole;
    for (const auto& [cache, seats] : by_cache) {
        if (has.caches.contains(cache)) {
            chosen.insert(chosen.end(), seats.begin(), seats.end());
        } else {
            (has.broken.contains(cache) ? broken : whole).push_back(&seats);
        }
    }
    for (auto* groups : {&broken, &whole})
        std::ranges::stable_sort(*groups, std::greater{}, [](const Seats* seats) { return seats->size(); });
    if (chosen.size() < count) {
        for (const auto* seats : fewest_groups(broken, whole, count - chosen.size()))
            chosen.insert(chosen.end(), seats->begin(), seats->end());
    }
    const std::size_t spare = chosen.size() - count;
    chosen.resize(count);
    return {chosen, spare};
}

}  // namespace

std::vector<Seat*> choose_seats(const std::vector<Seat>& all, const std::vector<Seat*>& candidates,
                                std::size_t count, std::size_t slice) {
    if (count == 0) return {};
    if (candidates.size() <= count) return candidates;
    Footprint has;
    for (const auto& seat : all) {
        if (seat.owner == slice) has.add(seat);
        if (seat.owner) has.broken.insert(seat.cache);
    }
    // It tries each kind and each node alone, and all together.
    constexpr std::size_t any = SIZE_MAX;
    std::map<std::pair<std::size_t, std::size_t>, Seats> pools;
    for (Seat* seat : candidates) {
        for (const std::size_t kind : {seat->kind, any}) {
            for (const std::size_t node : {std::size_t{seat->node}, any}) pools[{kind, node}].push_back(seat);
        }
    }
    Seats best;
    std::array<std::size_t, 5> least{any};
    for (const auto& entry : pools) {
        if (entry.second.size() < count) continue;
        auto [seats, spare] = choose_in(entry.second, count, has);
        Footprint then = has;
        for (const Seat* seat : seats) then.add(*seat);
        const std::array<std::size_t, 5> cost{then.kinds.size(), then.caches.size(), then.broken.size(),
                                              then.nodes.size(), spare};
        if (cost >= least) continue;
        least = cost;
        best = std::move(seats);
    }
    return best;
}

}  // namespace sliceprobe

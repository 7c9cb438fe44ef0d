#include <numeric>
#include <random>

#include "model/capacity/admission.hpp"
#include "support/catch.hpp"
#include "support/made_up_host.hpp"

using namespace sliceprobe;

namespace {

enum class Placing { unpinned, pinned, on_pages };

struct Guest {
    Bytes size;
    Placing placing = Placing::unpinned;
    unsigned node = 0;
    bool runs = true;

    // QEMU with a disk and a NIC as the lab measures it, and KVM's tables as a public report has them.
    Bytes ordinary() const {
        return placing == Placing::on_pages ? mib * 50 + Bytes{size.count / 410}
                                            : mib * 50 + size + Bytes{size.count / 105};
    }
};

/// A random host, oned's books on it, and what its kernel would kill for.
class Cloud {
public:
    Cloud(unsigned seed, bool with_pages) : engine_(seed) {
        const unsigned nodes = 1U << below(3);
        const Bytes each = gib * (64 / nodes + below(96 / nodes));
        MadeUpHost files({.nodes = nodes, .node_memory = each});
        const Bytes storage = mib * below(static_cast<unsigned>(each.count >> 20) / 4);
        const unsigned home = below(nodes);
        files.cgroup("storage.slice/memory.max", std::to_string(storage.count))
            .cpuset("storage.slice", std::to_string(home * 2), fmt::format("0-{}", nodes - 1))
            .cgroup("system.slice/memory.current", "0");
        for (unsigned node = 0; node < nodes; ++node) {
            const std::uint64_t pages = with_pages ? below(static_cast<unsigned>(each.count >> 30) / 2) : 0;
            files.hugepages(node, gib, pages, pages);
            space_.push_back(each - gib * pages - Bytes{each.count / 100} -
                             (node == home ? storage : Bytes{}));
        }
        if (below(2) == 0) {
            limit_ = mib * scaled((each * nodes).count >> 20, 60 + below(40), 100);
            files.slice(below(2) == 0 ? "memory.max" : "memory.high", std::to_string(limit_.count));
        }
        empty_ = files.read();
    }

    unsigned below(unsigned bound) { return static_cast<unsigned>(engine_() % bound); }
    void turn_the_hook_on() { empty_.hook.state = Hook::State::in_force; }
    std::size_t placed() const { return guests_.size(); }

    void report() {
        Policy policy{.headroom = {.automatic = true}, .booked = {.vms = guests_.size()}};
        if (reported_.offer) policy.offered_before = reported_.offer->steady_figures();
        reported_ = reconcile(host(), policy);
    }

    /// By the last report, as the scheduler does. The hook may then refuse the VM.
    bool place(Guest guest) {
        if (booked([](const Guest&) { return true; }) + guest.size > reported_.memory) return false;
        if (guest.placing != Placing::unpinned && !find_node(guest)) return false;
        if (!is_admitted(guest)) return false;
        guests_.push_back(guest);
        return true;
    }

    void power_some_off() {
        for (auto& guest : guests_) guest.runs = below(3) != 0;
    }

    void resume_all() {
        for (auto& guest : guests_) guest.runs = guest.runs || is_admitted(guest);
    }

    void check_that_none_is_killed() const {
        Bytes all;
        std::vector<Bytes> bound(space_.size());
        for (const auto& guest : guests_) {
            if (!guest.runs) continue;
            all += guest.ordinary();
            if (guest.placing != Placing::unpinned) bound[guest.node] += guest.ordinary();
        }
        for (std::size_t node = 0; node < space_.size(); ++node) CHECK(bound[node] <= space_[node]);
        CHECK(all <= std::min(limit_, all_space()));
    }

    /// In whole VMs, and for pinned ones on each node.
    std::uint64_t nine_tenths_of_the_most(const Guest& guest) const {
        const auto fitting = [&](Bytes room) { return room.count / guest.ordinary().count * 9 / 10; };
        std::uint64_t on_nodes = 0;
        for (const Bytes room : space_) on_nodes += fitting(room);
        return std::min(fitting(limit_),
                        guest.placing == Placing::unpinned ? fitting(all_space()) : on_nodes);
    }

private:
    Bytes all_space() const { return std::accumulate(space_.begin(), space_.end(), Bytes{}); }

    template <class Counts>
    Bytes booked(Counts counts) const {
        Bytes size;
        for (const auto& guest : guests_) size += counts(guest) ? guest.size : Bytes{};
        return size;
    }

    bool find_node(Guest& guest) const {
        for (const auto& node : reported_.nodes) {
            const auto is_here = [&](const Guest& other) {
                return other.placing != Placing::unpinned && other.node == node.id;
            };
            const auto has_pages_here = [&](const Guest& other) {
                return is_here(other) && other.placing == Placing::on_pages;
            };
            guest.node = node.id;
            if (booked(is_here) + guest.size <= node.total &&
                (guest.placing != Placing::on_pages ||
                 booked(has_pages_here) + guest.size <= size_of(node.pools)))
                return true;
        }
        return false;
    }

    static MemoryPart part_for(const Guest& guest) {
        return {guest.size, guest.placing == Placing::on_pages ? std::optional(gib) : std::nullopt,
                guest.placing == Placing::unpinned ? NodeSet{} : NodeSet{guest.node}};
    }

    bool is_admitted(const Guest& guest) const {
        return empty_.hook.state != Hook::State::in_force ||
               !refusal({.name = "new", .memory = {part_for(guest)}, .vcpus = 2},
                        {.host = host(), .default_page_size = gib});
    }

    Host host() const {
        Host host = empty_;
        for (const auto& guest : guests_) {
            if (!guest.runs) continue;
            const bool on_pages = guest.placing == Placing::on_pages;
            host.vms.push_back({.name = std::to_string(host.vms.size()),
                                .guest_memory = guest.size,
                                .charged = guest.ordinary(),
                                .hugepages = on_pages ? guest.size : Bytes{},
                                .vcpu_count = 2,
                                .parts = {part_for(guest)}});
            if (on_pages) host.topology.nodes[guest.node].pools[0].free -= guest.size.count / gib.count;
        }
        return host;
    }

    std::mt19937 engine_;
    Host empty_;
    std::vector<Bytes> space_;  ///< On each node, for guests and QEMU.
    Bytes limit_ = beyond_any_memory;
    Capacity reported_;
    std::vector<Guest> guests_;
};

// Until a fresh report leaves no room.
template <class Next>
void fill(Cloud& cloud, unsigned burst, Next next) {
    for (bool any = true; any;) {
        cloud.report();
        any = false;
        for (unsigned i = 0; i < burst; ++i) any = cloud.place(next()) || any;
    }
}

}  // namespace

TEST_CASE("a host takes at least 90% of the equal VMs that it could hold, and kills none") {
    for (unsigned seed = 0; seed < 120; ++seed) {
        INFO("seed " << seed);
        Cloud cloud(seed, false);
        const Guest guest{gib * (1U << cloud.below(5)),
                          cloud.below(2) == 0 ? Placing::pinned : Placing::unpinned};
        fill(cloud, seed % 2 == 0 ? 50 : 5, [&] { return Guest(guest); });
        cloud.check_that_none_is_killed();
        CHECK(cloud.placed() >= cloud.nine_tenths_of_the_most(guest));
    }
}

TEST_CASE("no node and no limit is overrun by a mix of VMs, with some powered off and resumed") {
    for (unsigned seed = 0; seed < 120; ++seed) {
        INFO("seed " << seed);
        Cloud cloud(seed, true);
        const bool hooked = seed % 3 == 0;
        if (hooked) cloud.turn_the_hook_on();
        const auto next = [&] {
            return Guest{gib * (1U << cloud.below(5)), static_cast<Placing>(cloud.below(3))};
        };
        fill(cloud, 12, next);
        cloud.check_that_none_is_killed();
        cloud.power_some_off();
        fill(cloud, 12, next);
        cloud.resume_all();
        cloud.check_that_none_is_killed();
        CHECK(cloud.placed() > 0);
    }
}

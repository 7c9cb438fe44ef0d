// The offer in a closed loop with a model of oned's scheduler. `unit_tests [filling] -s` prints the figures.

#include <numeric>

#include "support/catch.hpp"
#include "support/filled_host.hpp"

using namespace sliceprobe;

namespace {

// Of 100 VMs, so many have 128 MiB, 256 MiB, and so on up to 64 GiB.
Bytes realistic_size(std::mt19937& engine) {
    Bytes size = mib * 128;
    auto rank = engine() % 100;
    for (const unsigned count : {4, 6, 8, 17, 22, 20, 12, 7, 3}) {
        if (rank < count) break;
        rank -= count;
        size = size * 2;
    }
    return size;
}

struct Loops {
    std::size_t runs = 0;
    std::size_t overruns = 0;
    Bytes overrun;
    std::size_t refusals = 0;
    std::size_t reports = 0;
    std::size_t changes = 0;
    std::vector<double> filled;

    void run(const FilledShape& shape, unsigned burst, unsigned seed, Placing placing = Placing::unpinned) {
        std::mt19937 engine(seed);
        FilledHost host(shape);
        for (int round = 0; round < 4; ++round) {
            host.fill(burst, [&] { return Guest{realistic_size(engine), placing}; });
            filled.push_back(host.filled());
            host.end_some(engine);
        }
        ++runs;
        overruns += host.overrun > Bytes{} ? 1 : 0;
        overrun = std::max(overrun, host.overrun);
        refusals += host.refusals;
        reports += host.reports;
        changes += host.changes;
    }

    double changed() const { return static_cast<double>(changes) / static_cast<double>(reports); }
    double mean_filled() const {
        return std::accumulate(filled.begin(), filled.end(), 0.0) / static_cast<double>(filled.size());
    }
};

Loops loops_on(std::initializer_list<FilledShape> shapes, Placing placing = Placing::unpinned) {
    Loops loops;
    for (const auto& shape : shapes) {
        for (const unsigned burst : {1, 5, 50}) {
            for (const unsigned seed : {1, 2, 3}) loops.run(shape, burst, seed, placing);
        }
    }
    return loops;
}

bool places_all(const FilledShape& shape, const std::vector<Bytes>& sizes) {
    FilledHost host(shape);
    return std::ranges::all_of(sizes, [&](Bytes size) {
        host.report();
        return host.place({size});
    });
}

}  // namespace

TEST_CASE("a realistic mix fills a host of 26 to 288 GiB, whose total stands still", "[filling]") {
    for (const Loops& loops :
         {loops_on({{gib * 26}, {gib * 48, 2, false}, {gib * 64, 2, true, gib * 16}, {gib * 93, 1, false}}),
          loops_on({{gib * 288, 2}, {gib * 288, 1, false, gib * 32}})}) {
        CHECK(loops.overruns == 0);
        CHECK(loops.refusals == 0);
        CHECK(loops.mean_filled() >= 0.92);
        CHECK(loops.changed() <= 0.02);
    }
}

TEST_CASE("pinned VMs of that mix overrun no node", "[filling]") {
    const Loops loops = loops_on({{gib * 64, 2, false}, {gib * 288, 2, false}}, Placing::pinned);
    CHECK(loops.overruns == 0);
    CHECK(loops.refusals == 0);
    CHECK(loops.mean_filled() >= 0.92);
}

TEST_CASE("a host of 960 GiB is filled almost whole", "[filling]") {
    const Loops loops = loops_on({{gib * 960, 2}});
    CHECK(loops.overruns <= 1);
    CHECK(loops.overrun <= mib * 205);
    CHECK(loops.mean_filled() >= 0.975);
    CHECK(loops.changed() <= 0.04);
}

TEST_CASE("the order of arrival does not decide what is placed", "[filling]") {
    for (const unsigned room : {26, 48, 93, 288}) {
        for (unsigned seed = 0; seed < 6; ++seed) {
            INFO(room << " GiB, seed " << seed);
            std::mt19937 engine(seed);
            const FilledShape shape{gib * room};
            FilledHost host(shape);
            host.fill(1, [&] { return Guest{realistic_size(engine)}; });
            std::vector<Bytes> sizes;
            for (const auto& guest : host.guests()) sizes.push_back(guest.size);
            std::ranges::sort(sizes);
            CHECK(places_all(shape, sizes));
            std::ranges::reverse(sizes);
            CHECK(places_all(shape, sizes));
        }
    }
}

TEST_CASE("small VMs after large ones overrun no host", "[filling]") {
    for (const unsigned room : {26, 64, 288}) {
        for (const auto& [small, burst] : {std::pair{gib, 50U}, {mib * 512, 5U}, {mib * 128, 5U}}) {
            INFO(room << " GiB, then VMs of " << human(small));
            FilledHost host({gib * room});
            host.report();
            for (unsigned placed = 0; placed + 16 <= room * 2 / 3; placed += 16)
                REQUIRE(host.place({gib * 16}));
            host.fill(burst, [size = small] { return Guest{size}; });
            CHECK(host.overrun == Bytes{});
            // VMs come whole, so almost one of them can be lost on top.
            CHECK(host.filled() >= 0.92 - 1.0 / room);
        }
    }
}

TEST_CASE("small hosts hold the small VMs that they are given", "[filling]") {
    for (const unsigned room : {4, 8}) {
        for (const unsigned size : {320, 512}) {
            for (const unsigned burst : {1, 5}) {
                INFO(room << " GiB, VMs of " << size << " MiB in bursts of " << burst);
                FilledHost host({gib * room});
                host.fill(burst, [&] { return Guest{mib * size}; });
                CHECK(host.overrun == Bytes{});
                CHECK(host.filled() >= 0.7);
            }
        }
    }
}

TEST_CASE("hundreds of VMs that were powered off can all resume", "[filling]") {
    for (const auto& [size, placing] : {std::pair{gib, Placing::unpinned}, {mib * 512, Placing::pinned}}) {
        FilledHost host({gib * 288, 2, placing == Placing::unpinned});
        const auto next = [guest = Guest{size, placing}] { return guest; };
        host.fill(50, next);
        REQUIRE(host.guests().size() > 250);
        host.power_off(host.guests().size() * 3 / 5);
        host.fill(50, next);
        host.resume_all();
        CHECK(host.overrun == Bytes{});
        CHECK(host.refusals == 0);
        CHECK(host.filled() >= 0.92);
    }
}

TEST_CASE("an idle pool attracts no ordinary VM that the host cannot hold", "[filling]") {
    for (unsigned seed = 0; seed < 12; ++seed) {
        INFO("seed " << seed);
        std::mt19937 engine(seed);
        FilledHost host({gib * 64, 2, seed % 2 == 0, gib * 24});
        for (int round = 0; round < 3; ++round) {
            host.fill(seed % 3 == 0 ? 50 : 5, [&] {
                return Guest{realistic_size(engine),
                             engine() % 4 == 0 ? Placing::on_pages : Placing::unpinned};
            });
            host.end_some(engine);
        }
        CHECK(host.overrun == Bytes{});
        CHECK(host.refusals == 0);
    }
}

TEST_CASE("the timer tells an ordinary host nothing about its VMs", "[filling]") {
    for (const unsigned room : {26, 64, 288}) {
        FilledHost host({gib * room, 2});
        host.fill(1, [] { return Guest{gib * 2}; });
        CHECK(host.calls == 0);
    }
}

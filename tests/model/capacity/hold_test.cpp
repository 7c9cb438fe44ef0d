#include "model/capacity/hold.hpp"

#include "support/catch.hpp"
#include "support/made_up_host.hpp"

using namespace sliceprobe;

TEST_CASE("a node that was wholly reserved is held until its CPUs have been announced for long enough") {
    const OpenNodes small = open_nodes(MadeUpHost().cpuset("machine.slice", "0-1,4-5").read(), {});
    const OpenNodes grown = open_nodes(MadeUpHost().read(), {});
    Holds holds;
    const auto held = [&](const OpenNodes& nodes, int now, bool announces) {
        using std::chrono::seconds;
        holds = next_holds(holds, nodes, {std::chrono::sys_seconds(seconds(now)), seconds(900), announces});
        return held_nodes(holds, nodes).ranges();
    };
    CHECK(held(grown, 0, true).empty());
    CHECK(held(small, 0, true).empty());

    SECTION("the wait starts with the announcement") {
        CHECK(held(grown, 10, false) == "1");
        CHECK(held(grown, 5000, true) == "1");
        CHECK(held(grown, 5899, true) == "1");
        CHECK(held(grown, 5900, false).empty());
    }
    SECTION("shrinking again starts it afresh") {
        held(grown, 10, true);
        held(small, 800, true);
        CHECK(held(grown, 1000, true) == "1");
    }
    SECTION("a clock that is set back neither ends it nor makes it endless") {
        held(grown, 100'000, true);
        CHECK(held(grown, 50, true) == "1");
        CHECK(held(grown, 950, true).empty());
    }
}

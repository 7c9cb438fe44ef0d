#include "model/oned/confirmation.hpp"

#include "support/catch.hpp"

using namespace sliceprobe;

TEST_CASE("a host that sync has never seen trusts its first report, and no later growth") {
    const Trust first = next_trust({}, {.open = {0}, .fresh_token = "a"});
    CHECK(first.trusted == NodeSet{0});
    CHECK(next_trust(first, {.open = {0, 1}, .fresh_token = "b"}).trusted == NodeSet{0});
}

TEST_CASE("a lost file withholds every node until sync has answered the new report") {
    const Trust lost = next_trust({}, {{0, 1}, true, {"old", {0, 1}}, "a"});
    CHECK(lost.trusted.empty());
    CHECK(next_trust(lost, {{0, 1}, true, {"a", {0, 1}}, "b"}).trusted == NodeSet{0, 1});
}

TEST_CASE("a confirmation from before a node was reserved does not count once the slice is back on it") {
    const Confirmation old{"a", {0, 1}};
    const Trust shrunk = next_trust(Trust{"a", {0, 1}, {0, 1}, true}, {{0}, true, old, "b"});
    CHECK(shrunk.trusted == NodeSet{0});
    const Trust grown = next_trust(shrunk, {{0, 1}, true, old, "c"});
    CHECK(grown.trusted == NodeSet{0});
    CHECK(next_trust(grown, {{0, 1}, false, {}, "d"}) == grown);
}

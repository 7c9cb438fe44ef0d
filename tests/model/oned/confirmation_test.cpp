#include "model/oned/confirmation.hpp"

#include "parsers/opennebula/confirmation.hpp"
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

TEST_CASE("a host that loses a CPU or a page holds its pins until sync has answered that very report") {
    const auto pool = [](std::uint64_t pages) {
        return std::vector<NodePages>{{0, Bytes::from_kib(2048), pages}};
    };
    const Trust before{"a", {0}, {0}, true, {1, 2}, pool(8)};
    CHECK_FALSE(next_trust(before, {{0}, true, {"a", {0}}, "b", {1, 2, 3}, pool(9)}).holds_pins());
    CHECK(next_trust(before, {{0}, true, {"0"}, "b", {1, 2}, pool(8)}).holds_pins());
    for (TrustFacts facts : {TrustFacts{{0}, true, {"a", {0}}, "b", {1, 3}, pool(8)},
                             TrustFacts{{0}, true, {"a", {0}}, "b", {1, 2}, pool(7)}}) {
        const Trust shrunk = next_trust(before, facts);
        CHECK(shrunk.holds_pins());
        CHECK(next_trust(shrunk, facts).holds_pins());
        facts.confirmed = {.token = "b", .settled = false};
        CHECK(next_trust(shrunk, facts).holds_pins());
        facts.confirmed.settled = true;
        CHECK_FALSE(next_trust(shrunk, facts).holds_pins());
    }
    CHECK_FALSE(next_trust(Trust{"a", {0}, {0}, false, {1, 2}}, {{0}, false, {}, "b", {1}}).holds_pins());
}

TEST_CASE("a confirmation is read as it was written, and the files of release 1.1 still open") {
    const Confirmation full{"ab",
                            {0, 2},
                            "cd",
                            false,
                            {{8, one_gib}, {}, {{2, Bytes::from_kib(2048), 7}}},
                            {{0, Bytes::from_kib(5)}}};
    CHECK(parse_confirmation(full.text() + " later=key   \n") == full);
    CHECK(parse_confirmation("ab 0-1 pages=0:x:1") == Confirmation{});
    CHECK(parse_confirmation("abcdef 0-1    \n") == Confirmation{"abcdef", {0, 1}});
    CHECK(parse_trust("token ab\nopen 0-1\ntrusted 0\nmanaged yes\n") == Trust{"ab", {0, 1}, {0}, true});
}

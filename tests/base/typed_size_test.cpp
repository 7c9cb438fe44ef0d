#include "base/typed_size.hpp"

#include "support/catch.hpp"

using namespace sliceprobe;

TEST_CASE("a typed size takes any spelling of a power of 1024") {
    for (const char* text : {"1.5G", "1.5 GiB", "1536mb", "1536Mi", "1572864k", "1610612736"})
        CHECK(parse_typed_size(text, {}).count == 3ULL << 29);
    CHECK(parse_typed_size("0", {}).count == 0);
    for (const char* text : {"", "G", "-1G", "1,5G", "2 gigs", "5%"})
        CHECK_REFUSED(parse_typed_size(text, {}), "not a size");
    CHECK_REFUSED(parse_typed_size("8", {}), "needs a unit");
    CHECK_REFUSED(parse_typed_size("8388608", {}, one_gib), "needs a unit");
    for (const char* text : {"24.000M", "1.500G", "1.024G", "8.125M"})
        CHECK(point_could_part_thousands(text));
    for (const char* text : {"1.125G", "0.500G", "1.5G", "1024.000M", "24000M"})
        CHECK_FALSE(point_could_part_thousands(text));
    CHECK_REFUSED(parse_typed_size("9000P", {}), "more memory than");
}

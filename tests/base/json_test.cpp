#include "base/json.hpp"

#include "support/catch.hpp"

using namespace sliceprobe;

TEST_CASE("JSON is read up to its limits, and refused past them") {
    const auto nested = [](std::size_t levels) {
        return parse_json({"f", std::string(levels, '[') + "1" + std::string(levels, ']')});
    };
    CHECK(nested(32).is_array());
    CHECK_REFUSED(nested(33), "f: JSON nested deeper than the limit of 32");
    std::string objects = "[";
    for (int count = 0; count < 10'001; ++count) objects += "{},";
    CHECK_REFUSED(parse_json({"f", objects + "1]"}), "limit of 10000 JSON objects");
}

#include "parsers/partition/applied.hpp"

#include "output/units.hpp"
#include "support/catch.hpp"
#include "support/made_up_host.hpp"

using namespace sliceprobe;

namespace {

Applied some_record() {
    return {.slices = {{"storage.slice", {2, 6}, {}, gib, {{1, gib, 2}}, {"ceph-osd@.service"}},
                       {"machine.slice", {1, 3, 5, 7}, {0, 1}, {}, {{0, gib, 1}, {1, gib, 1}}, {}}},
            .online = {0, 1, 2, 3, 4, 5, 6, 7},
            .memory = gib * 8,
            .host_pages = {{0, mib * 2, 7}},
            .devices = {{"bond0", {1}}}};
}

}  // namespace

TEST_CASE("the applied record reads back as it was written") {
    CHECK_FALSE(read_applied(MadeUpHost().source()));
    CHECK(read_applied(MadeUpHost().file(std::string(Applied::file), as_json(some_record())).source()) ==
          some_record());
}

TEST_CASE("the applied record says which pages are other slices'") {
    const auto others = [](const char* slice) {
        return some_record().pages_of_others(CgroupPath::from_name(slice, {}), 1, gib);
    };
    CHECK(others("machine.slice") == 2);
    CHECK(others("machine-gpu.slice") == 2);
    CHECK(others("storage.slice") == 1);
    CHECK(others("user.slice") == 3);
    CHECK(others("/") == 0);
}

TEST_CASE("a damaged applied record names the cause") {
    const auto with = [](const std::string& before, const std::string& after) {
        std::string text = as_json(some_record());
        return parse_applied({"record.json", text.replace(text.find(before), before.size(), after)});
    };
    CHECK_REFUSED(with("\"version\": 1", "\"version\": 2"), "newer slicectl");
    CHECK_REFUSED(with("\"pages\": 2", "\"pages\": -2"), "pages: '-2'");
    CHECK_REFUSED(with("\"cpus\"", "\"cpu\""), "'cpus' not found");
    CHECK_REFUSED(with("storage.slice", "../x.slice"), "not a slice");
    CHECK_REFUSED(parse_applied({"record.json", "[]"}), "record of 'slicectl apply'");
}

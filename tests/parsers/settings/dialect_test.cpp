#include "parsers/settings/dialect.hpp"

#include "support/catch.hpp"

using namespace sliceprobe;
using namespace std::string_literals;

namespace {

std::string for_host(const std::string& text, const std::string& host = "kvm1") {
    std::string settings;
    for (const auto& setting : parse_settings({"s.conf", text})) {
        if (setting.applies_to(host)) settings += setting.key + '=' + setting.value + ';';
    }
    return settings;
}

}  // namespace

TEST_CASE("settings read the same however they were saved") {
    for (const char* text : {"slice=a.slice\n[host kvm1]\nmemory-limit=high",
                             "\xef\xbb\xbf# top\r\n\r\n  SLICE = \"a.slice\" # why\r\n[ Host 'KVM*' ] ; "
                             "all\r\nMemory_Limit\t=\t'high'\r\n",
                             "slice = a.slice ; why\r[host kvm[0-9]]\rmemory-limit = high\r"}) {
        CHECK(for_host(text) == "slice=a.slice;memory-limit=high;");
        CHECK(for_host(text, "other") == "slice=a.slice;");
    }
    CHECK(for_host("root = /a#b\nstate = \"c #d\"") == "root=/a#b;state=c #d;");
    CHECK(for_host("[host *]\nslice = a", "").empty());
}

TEST_CASE("malformed settings name their line") {
    CHECK_REFUSED(for_host("\nslice a.slice"), "s.conf:2: 'slice a.slice'");
    CHECK_REFUSED(for_host("slice = \"a"), "s.conf:1: slice: '\"a': the quote is not closed");
    CHECK_REFUSED(for_host("isolate = '1' '2'"), "text follows");
    CHECK_REFUSED(for_host("isolate = 1\nisolate = 2"), "s.conf:2: isolate");
    for (const char* section : {"[kvm1]", "[host]", "[host a", "["})
        CHECK_REFUSED(for_host(section), "[host NAME]");
    CHECK_REFUSED(for_host("[host a, b]"), "one name");
    CHECK_REFUSED(for_host("\xff\xfes\0l\0"s), "UTF-16");
}

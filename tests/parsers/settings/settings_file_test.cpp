#include "parsers/settings/settings_file.hpp"

#include "support/catch.hpp"

using namespace sliceprobe;
using namespace std::string_literals;

namespace {

std::string for_host(const std::string& text, const std::string& host = "kvm1") {
    std::string settings;
    for (const auto& [key, line] : SettingsFile({"s.conf", text}).lines_for(host)) {
        settings += fmt::format("{}={};", key, line.value);
    }
    return settings;
}

void by_hand(const std::string& text) {
    SettingsFile({"s.conf", text}).refuse_faults();
}

std::string closed_by(const std::string& text) {
    const SettingsFile file({"s.conf", text});
    std::string closed;
    for (const char* host : {"kvm1", "gpu-7", "gpu-8", "gpu-12", "host7"}) {
        try {
            file.for_host(host);
        } catch (const Error&) {
            closed.append(host).append(" ");
        }
    }
    return closed;
}

}  // namespace

TEST_CASE("settings read the same however they were saved") {
    for (const char* text : {"slice=a.slice\n[host kvm1]\nmemory-limit=high",
                             "\xef\xbb\xbf# top\r\n\r\n  SLICE = \"a.slice\" # why\r\n[ Host 'KVM*' ] ; "
                             "all\r\nMemory_Limit\t=\t'high'\r\n",
                             "slice = a.slice ; why\r[host kvm[0-9]]\rmemory-limit = high\r",
                             "slice\u00a0=\u00a0‘a.slice’\n[host\u00a0“kvm1\u200b”]\nmemory–limit = high"}) {
        CHECK(for_host(text) == "memory-limit=high;slice=a.slice;");
        CHECK(for_host(text, "other") == "slice=a.slice;");
    }
    CHECK(for_host("[host gpu–7]\nisolate = 2–3", "gpu-7") == "isolate=2-3;");
    CHECK(for_host("root = /a#b\nstarts = \"/c #d\"") == "root=/a#b;starts=/c #d;");
    CHECK(for_host("[host *]\nslice = a", "").empty());
    CHECK(for_host("host = kvm1\n[host kvm?]\nslice = a", "") == "host=kvm1;slice=a;");
}

TEST_CASE("a path keeps its own dashes and quotes, but not typographic ones around it") {
    CHECK(for_host("root = /a–b’s") == "root=/a–b’s;");
    CHECK(for_host("root =\u00a0“/a”") == "root=/a;");
}

TEST_CASE("malformed settings name their line") {
    CHECK_REFUSED(by_hand("\nslice a.slice"), "s.conf:2: 'slice a.slice'");
    CHECK_REFUSED(by_hand("slice = \"a"), "s.conf:1: slice: '\"a': the quote is not closed");
    CHECK_REFUSED(by_hand("isolate = '1' '2'"), "text follows");
    CHECK_REFUSED(by_hand("isolate = 1\nisolate = 2"), "s.conf:2: isolate");
    CHECK_REFUSED(by_hand("isolate = 00000000,00000030"), "bit mask");
    for (const char* section : {"[kvm1]", "[host]", "[host a", "[", "host a]"})
        CHECK_REFUSED(by_hand(section), "[host NAME]");
    CHECK_REFUSED(by_hand("[host a, b]"), "one name");
    CHECK_REFUSED(by_hand("\xff\xfes\0l\0"s), "UTF-16");
}

TEST_CASE("a pattern in another notation is refused, since it would match nothing") {
    CHECK_REFUSED(by_hand("[host gpu-{1..8}]"), "braces");
    CHECK_REFUSED(by_hand("[host gpu-{7,8}]"), "braces");
    CHECK_REFUSED(by_hand("[host gpu-7|gpu-8]"), "one section for each");
    CHECK_REFUSED(by_hand("[host gpu-[1-12]]"), "one character");
    CHECK_REFUSED(by_hand("[host gpu-[01:12]]"), "[1-8]");
    CHECK_REFUSED(by_hand("[host gpu-[9-1]]"), "reversed");
    CHECK_REFUSED(by_hand("[host gpu-[0-9]"), "not closed");
    for (const char* header : {"[host gpu-.*]", "[host ^gpu]", "[host gpu-[0-9]+]"})
        CHECK_REFUSED(by_hand(header), "regular expression");
    for (const char* pattern : {"gpu-[1-35-7]", "gpu-[!0-6]", "gpu-[[:digit:]]", "gpu\\-7", "gpu-[678]"})
        CHECK(for_host(fmt::format("[host {}]\ninterval = 1", pattern), "gpu-7") == "interval=1;");
}

TEST_CASE("a fault closes only the hosts that it could concern") {
    const std::string all = "kvm1 gpu-7 gpu-8 gpu-12 host7 ";
    CHECK(closed_by("isolat = 1") == all);
    CHECK(closed_by("[host gpu-7]\nisolat = 1\n[host kvm1]\ninterval = 1") == "gpu-7 ");
    CHECK(closed_by("[host gpu-?]\nno equals sign") == "gpu-7 gpu-8 ");
    for (const char* header : {"[host gpu-7", "host gpu-7]", "[gpu-7]", "[hosts gpu-7]", "[host:gpu-7]",
                               "[hots gpu-7]", "[host \"gpu-7]", "[host gpu-7] isolate = x"}) {
        INFO(header);
        CHECK(closed_by(header + "\nisolate = 1"s) == "gpu-7 ");
    }
    for (const char* header : {"[host gpu-7|gpu-8]", "[host gpu-7, gpu-8]", "[host gpu-7 gpu-8]"})
        CHECK(closed_by(header) == "gpu-7 gpu-8 ");
    for (const char* header :
         {"[host gpu-{1..8}]", "[host gpu-[1-12]]", "[host gpu-[0-9]", "[host gpu 7]", "[host gpu-.*]"})
        CHECK(closed_by(header) == "gpu-7 gpu-8 gpu-12 ");
    CHECK(closed_by("[host7]") == "host7 ");
    for (const char* header : {"[host]", "[default]", "[", "[host (a|b)]"}) CHECK(closed_by(header) == all);
}

TEST_CASE("a section that stands twice keeps the CPUs of both parts, and another section still overrides") {
    const SettingsFile file(
        {"conf",
         "[host kvm*]\nisolate = 1\n[host kvm1]\nisolate = 2\n[host kvm2]\n[host KVM1]\nisolate = 3\n"});
    CHECK(file.for_host("kvm1").policy.isolate == CpuSet{2, 3});
}

TEST_CASE("a size that could be read in two ways is refused") {
    const auto settings = [](const char* line) { return SettingsFile({"conf", line}).for_host(""); };
    CHECK_REFUSED(settings("headroom = 8388608"), "needs a unit");
    CHECK_REFUSED(settings("vm-overhead = 2097152"), "needs a unit");
    CHECK_REFUSED(settings("headroom = 8.192M"), "ambiguous");
    CHECK(settings("headroom = 8589934592").policy.headroom.size == one_gib * 8);
}

TEST_CASE("each key has an effect in the fleet's file or in a host's, and is named in the other") {
    const auto idle = [](const std::string& line, SettingsRole role) {
        return !SettingsFile({"conf", line}).idle_lines(role).empty();
    };
    for (const char* line : {"overcommit = yes", "host = a", "offer = no", "format = json", "cores = filter",
                             "section = monitor", "against = /a", "starts = /a", "names = yes"})
        CHECK((idle(line, SettingsRole::fleet) && !idle(line, SettingsRole::host)));
    for (const char* line : {"isolate = 2", "headroom = 4G", "hugepages = on-top", "memory-limit = high"})
        CHECK((!idle(line, SettingsRole::fleet) && idle(line, SettingsRole::host)));
}

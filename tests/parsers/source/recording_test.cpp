#include "parsers/source/recording.hpp"
#include "parsers/opennebula/onehost.hpp"
#include "support/catch.hpp"

using namespace sliceprobe;

namespace {

PathIndex recording(const std::string& rest) {
    return parse_recording({"r.json", R"({"format": "sliceprobe-recording", )" + rest});
}

std::string repeated(const std::string& text, int times) {
    std::string all;
    while (times-- > 0) all += text;
    return all;
}

}  // namespace

TEST_CASE("a recording answers like a folder") {
    const RecordingSource source(
        recording(R"("version": 1, "files": {"/a/b": "1", "/a/c/d": "", "/a.x": ""}, "folders": ["/a/e"]})"),
        "r");
    CHECK(source.require("/a/b").text == "1");
    CHECK(source.list("/a", Entries::files) == std::vector<std::string>{"b"});
    CHECK(source.list("/a", Entries::folders) == std::vector<std::string>{"c", "e"});
    CHECK(source.has_folder("/a/e"));
    CHECK_FALSE(source.has_folder("/a/b"));
    CHECK_REFUSED(source.read("/a/c"), "directory");
}

TEST_CASE("bad recordings name the cause") {
    CHECK_REFUSED(recording(R"("version": 1, "files": {"/a)"), "truncated");
    CHECK_REFUSED(recording(R"("version": 2, "files": 7})"), "version 2 needs a newer probe");
    CHECK_REFUSED(recording(R"("version": "1"})"), "not a version number");
    CHECK_REFUSED(recording(R"("version": 1, "files": {"/a": 1}})"), "'/a': its content must be a string");
    CHECK_REFUSED(recording(R"("version": 1, "files": {"/a/../b": ""}})"), "not a plain absolute path");
    CHECK_REFUSED(recording(R"("x": )" + repeated("[", 100'000)), "nested deeper");
    CHECK_REFUSED(parse_recording({"r.json", "[]"}), "not a recording");
    CHECK_REFUSED(parse_recording({"r.json", R"({"slice": "a"})"}), "not a recording");
}

TEST_CASE("a host's totals come from HOST_SHARE, and its owners from its cores") {
    const auto host =
        parse_host_xml(read_named_file(FIXTURES "/opennebula/xeon-4114.occupied.xml", mebibyte));
    CHECK(host.total_cpu == 3300);
    CHECK(host.total_memory.kib() == 302034944);
    const auto reservations = compare_reservations(host, host.isolcpus);
    CHECK(reservations.forbidden_by_vm == std::map<std::int64_t, CpuSet>{{2, {30}}, {4, {11}}, {6, {31}}});
    CHECK_FALSE(reservations.update_due());
}

TEST_CASE("bad XML names the cause") {
    const auto host = [](const std::string& text) { return parse_host_xml({"h.xml", text}); };
    CHECK_REFUSED(host("<HOST><ID>1"), "truncated");
    CHECK_REFUSED(host(""), "truncated");
    CHECK_REFUSED(host("<HOST_POOL/>"), "'HOST_POOL': the wrong kind of document");
    CHECK_REFUSED(host("<HOST/><HOST/>"), "more than one document");
    CHECK_REFUSED(host("<HOST><ID>1</ID></HOST>"), "no HOST_SHARE");
    CHECK_REFUSED(host("<HOST><ID>--help</ID></HOST>"), "ID: '--help'");
    CHECK_REFUSED(host(repeated("<HOST>", 100'000) + repeated("</HOST>", 100'000)), "nested deeper");
}

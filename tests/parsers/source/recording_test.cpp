#include "parsers/source/recording.hpp"

#include "support/catch.hpp"

using namespace sliceprobe;

namespace {

RecordedPaths recording(const std::string& rest) {
    return parse_recording({"r.json", R"({"format": "sliceprobe-recording", )" + rest});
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

TEST_CASE("of two entries for one path, the later text counts, and a link rather than a folder") {
    const RecordingSource source(
        recording(
            R"("version": 1, "files": {"/a": "2", "/a": "1"}, "links": {"/l": "a"}, "folders": ["/l"]})"),
        "r");
    CHECK(source.require("/a").text == "1");
    CHECK(source.read_link("/l") == "a");
    CHECK(source.list("/", Entries::files) == std::vector<std::string>{"a"});
    CHECK(source.list("/", Entries::folders) == std::vector<std::string>{"l"});
}

TEST_CASE("bad recordings name the cause") {
    CHECK_REFUSED(recording(R"("version": 1, "files": {"/a)"), "truncated");
    CHECK_REFUSED(recording(R"("version": 2, "files": 7})"), "version 2 needs a newer probe");
    CHECK_REFUSED(recording(R"("version": "1"})"), "not a version number");
    CHECK_REFUSED(recording(R"("version": 1, "files": {"/a": 1}})"), "'/a': its content must be a string");
    CHECK_REFUSED(recording(R"("version": 1, "files": {"/a/../b": ""}})"), "not a plain absolute path");
    CHECK_REFUSED(recording(R"("version": 1, "files": {"/a\u0000b": ""}})"), "not a plain absolute path");
    CHECK_REFUSED(recording(R"("x": )" + std::string(100'000, '[')), "nested deeper");
    CHECK_REFUSED(recording(R"("version": 1, "files": {"/a": {}}})"), "'/a': its content must be a string");
    CHECK_REFUSED(recording(R"("version": 1, "files": {}, "folders": [7]})"), "not a plain absolute path");
    CHECK_REFUSED(recording(R"("version": 1, "files": ["/a"]})"), "must map each path");
    CHECK_REFUSED(parse_recording({"r.json", "[]"}), "not a recording");
    CHECK_REFUSED(parse_recording({"r.json", R"({"slice": "a"})"}), "not a recording");
}

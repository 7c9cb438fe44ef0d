#include "model/host/cgroup_path.hpp"
#include "base/bytes.hpp"
#include "base/quoting.hpp"
#include "support/catch.hpp"

using namespace sliceprobe;

namespace {
CgroupPath path(const std::string& name) {
    return CgroupPath::from_name(name, {"--slice"});
}
}  // namespace

TEST_CASE("a slice's name gives its folder by systemd's rule") {
    CHECK(path("a-b-c.slice").text() == "/a.slice/a-b.slice/a-b-c.slice");
    CHECK(path("a\\x2db.slice").text() == "/a\\x2db.slice");
    CHECK(path("cpu-x.slice").text() == "/_cpu.slice/cpu-x.slice");
    CHECK(path("_a.slice").text() == "/__a.slice");
    CHECK(path("cpus.slice").text() == "/cpus.slice");
    CHECK(path("/a-b.slice/").text() == "/a-b.slice");
    CHECK(path("machine").text() == "/machine");
    CHECK(path("-.slice").is_root());
    CHECK(path("/").is_root());
}

TEST_CASE("only a folder that systemd would make has a unit") {
    CHECK(path("/a.slice/a-b.slice").name() == "a-b.slice");
    CHECK(path("/_cpu.slice").name() == "cpu.slice");
    CHECK(path("/a-b.slice").name() == "/a-b.slice");
    CHECK(path("/a b.slice").name() == "/a b.slice");
}

TEST_CASE("names that leave the tree or break systemd's rule are refused") {
    for (const char* name : {"..", "../x", "a/../../b"}) CHECK_REFUSED(path(name), "leave the cgroup tree");
    for (const char* name : {"-a.slice", "a-.slice", "a--b.slice", ".slice"})
        CHECK_REFUSED(path(name), "dash");
    CHECK_REFUSED(path(""), "needs a name");
    std::string deep;
    for (int level = 0; level < 64; ++level) deep += "/a";
    CHECK(path(deep).depth() == 64);
    CHECK_REFUSED(path(deep + "/a"), "limit of 64");
}

TEST_CASE("printable text has no control, no invalid UTF-8 and no change of direction") {
    CHECK(printable("gr\xc3\xbcn \\x2d") == "gr\xc3\xbcn \\x2d");
    CHECK(printable("a\n\x1b[0m\x7f") == "a\\x0a\\x1b[0m\\x7f");
    CHECK(printable("\xff\xc3(\xc2\x9b") == "\\xff\\xc3(\\xc2\\x9b");
    CHECK(printable(std::string{'\xe2', '\x80', '\xae'}) == "\\xe2\\x80\\xae");
}

TEST_CASE("shell words are quoted where they must be") {
    CHECK(shell_word("AllowedCPUs=0-3,8") == "AllowedCPUs=0-3,8");
    CHECK(shell_word("") == "''");
    CHECK(shell_word("a'$(b)") == "'a'\\''$(b)'");
}

TEST_CASE("sizes saturate, and read well") {
    CHECK((Bytes{UINT64_MAX} + Bytes{1}).count == UINT64_MAX);
    CHECK((Bytes{UINT64_MAX / 2} * 3).count == UINT64_MAX);
    CHECK((Bytes{1} - Bytes{2}).count == 0);
    CHECK(human({0}) == "0 B");
    CHECK(human({1536}) == "1.5 KiB");
    CHECK(human({std::uint64_t{3} << 40}) == "3 TiB");
}

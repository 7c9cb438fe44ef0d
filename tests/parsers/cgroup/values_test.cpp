#include "parsers/cgroup/values.hpp"
#include "base/id_list.hpp"
#include "parsers/kernel/meminfo.hpp"
#include "parsers/kernel/process.hpp"
#include "support/catch.hpp"

using namespace sliceprobe;
using namespace std::string_literals;

namespace {
std::string list(const std::string& text) {
    return kernel_list<CpuSet>({"/f", text}).ranges();
}
}  // namespace

TEST_CASE("kernel lists") {
    CHECK(list("0-3,8,9\n") == "0-3,8-9");
    CHECK(list("\n\n5,1-2,2\n\0\0"s) == "1-2,5");
    CHECK(list("\n").empty());
    CHECK(error_of([] { list("7-3"); }) == "/f: '7-3': the range is reversed");
    CHECK_REFUSED(list("0-4000000000"), "limit of 65535");
    CHECK_REFUSED(list("99999999999999999999"), "limit of 65535");
    for (const char* bad : {"1,,2", "1,", "-1", "1-", "1-2-3", "1 2", "0x1", "+1"})
        CHECK_REFUSED(list(bad), bad);
}

TEST_CASE("typed lists take commas and spaces") {
    CHECK(typed_list<CpuSet>(" 1, 2\t4-5 ,7,", {}).ranges() == "1-2,4-5,7");
    CHECK_REFUSED(typed_list<CpuSet>("1 - 3", {}), "'1 - 3'");
    CHECK_REFUSED(typed_list<NodeSet>("4096", {}), "limit of 4095");
}

TEST_CASE("meminfo") {
    CHECK(require_meminfo({"/m", "MemTotalX: 1 kB\nMemTotal:   2 kB\n"}, "MemTotal").count == 2048);
    CHECK(require_meminfo({"/m", "\nNode 12 MemFree:  3 kB\n\0"s}, "MemFree").count == 3072);
    CHECK_REFUSED(require_meminfo({"/m", ""}, "MemTotal"), "has no MemTotal");
    CHECK_REFUSED(require_meminfo({"/m", "MemTotal: 12"}, "MemTotal"), "/m:1: MemTotal: 'MemTotal: 12'");
    CHECK_REFUSED(require_meminfo({"/m", "MemTotal: -1 kB"}, "MemTotal"), "'-1'");
    CHECK_REFUSED(require_meminfo({"/m", "MemTotal: 18014398509481984 kB"}, "MemTotal"), "above the limit");
}

TEST_CASE("every spelling of no limit is no limit, and zero is one") {
    for (const char* text : {"max", "9223372036854771712", "9223372036854710272", "18446744073709551615"}) {
        CHECK_FALSE(parse_size_limit({"/l", text}));
    }
    CHECK(parse_size_limit({"/l", "0\n"}) == Bytes{0});
    CHECK_REFUSED(parse_size_limit({"/l", "18446744073709551616"}), "overflows");
    CHECK_REFUSED(parse_size_limit({"/l", "\n"}), "empty");
    CHECK_REFUSED(parse_size_limit({"/l", "1G"}), "'1G'");
}

TEST_CASE("quotas") {
    CHECK_FALSE(parse_cpu_max({"/q", "max 100000\n"}));
    CHECK_FALSE(parse_cfs_quota({"/q", "-1\n"}, File{"/p", "100000"}));
    CHECK(parse_cfs_quota({"/q", "275000"}, File{"/p", "50000"}) == 550U);
    CHECK_REFUSED(parse_cpu_max({"/q", "5000 0"}), "the period is zero");
    CHECK_REFUSED(parse_cfs_quota({"/q", "5000"}, File{"/p", "0"}), "/p: '0': the period is zero");
    CHECK_REFUSED(parse_cfs_quota({"/q", "5000"}, std::nullopt), "without cpu.cfs_period_us");
    CHECK_REFUSED(parse_cpu_max({"/q", "5000"}), "not a quota and a period");
}

TEST_CASE("decimals round exactly") {
    CHECK(parse_decimal("5.5", 1, {}).rounded_up == 6);
    CHECK(parse_decimal("2.000", 1, {}).rounded_up == 2);
    CHECK(parse_decimal("2.000000000000000001", 1, {}).rounded_up == 3);
    CHECK(parse_decimal(".29", 100, {}).rounded_down == 29);
    for (const char* bad : {"", ".", "5,5", "1e3", "-1", "nan", "1.2.3"})
        CHECK_REFUSED(parse_decimal(bad, 1, {}), "not a number");
}

TEST_CASE("a process's name cannot forge its status") {
    const auto status =
        parse_process_status({"/s", "42 (a) Z 1) S 1 2 3 0 -1 4194304 0 0 0 0 0 0 0 0 20 0 1 0 777 5"});
    CHECK(status.id.tag() == "slicectl-42-777");
    CHECK(status.asleep);
    CHECK_FALSE(parse_process_status({"/s", "42 (a) Z 1 2 3 0 -1 0 0 0 0 0 0 0 0 0 20 0 2 0 777"}).ended);
    CHECK(parse_process_status({"/s", "42 (a) Z 1 2 3 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 777"}).ended);
}

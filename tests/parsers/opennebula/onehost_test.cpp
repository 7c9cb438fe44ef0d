#include "parsers/opennebula/onehost.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support/catch.hpp"

using namespace sliceprobe;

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
    const auto times = [](const char* tag) {
        return fmt::to_string(fmt::join(std::vector(100'000, tag), ""));
    };
    CHECK_REFUSED(host(times("<HOST>") + times("</HOST>")), "nested deeper");
    CHECK_REFUSED(parse_host_list({"list", "<HOST_POOL>" + times("<HOST>")}), "nested deeper");
    CHECK_REFUSED(host("  ID NAME\n   0 kvm1\n"), "'ID NAME': not XML");
}
